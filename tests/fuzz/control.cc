// A control channel whose peer has the key, and sends any text. Each line is one packet, and one
// that ends in a backslash is continued.
#include "net/control/channel.h"
#include "net/control/methods.h"
#include "net/messages/chaos.h"
#include "net/messages/memory.h"
#include "net/messages/status.h"
#include "net/messages/teams.h"
#include "tests/fuzz/fuzz.h"

namespace uma {
namespace {

// Whatever is read can be written, and then reads the same.
template <class M>
void write_back(const M& message) {
  const auto written = control::Document::of(message);
  UMA_ASSERT(control::Document::of(written.template as<M>("copy")).text() == written.text());
}

template <class... Calls>
control::Methods<> serving() {
  control::Methods<> methods;
  (methods.serve<Calls>([](const Calls& call, const control::RawResponder&) { write_back(call); }),
   ...);
  methods.listen<messages::JobFailed>(write_back<messages::JobFailed>);
  return methods;
}

struct Unheard : media::Connection {
  size_t send(std::span<const media::Message> frames) override { return frames.size(); }
  std::string peer() const override { return "the fuzzer"; }
};

}  // namespace

void fuzz(Bytes input) {
  static Loop loop;
  auto endpoint = std::make_unique<Endpoint>(loop, std::make_unique<Unheard>(), LinkConfig{}, "");
  Link& link = endpoint->link();
  control::Channel channel(loop, std::move(endpoint));
  static const auto methods = serving<messages::Join, messages::Relay, messages::Allocate,
                                      messages::Inflict, messages::GetSpans>();
  channel.set_handlers(
      {.on_call = [](const auto&... call) { methods.dispatch_call(call...); },
       .on_notification = [](const auto&... news) { methods.dispatch_notification(news...); }});
  bool answered = false;
  channel.call(messages::GetNodeReport{}, [&](const control::Reply<messages::NodeReport>& reply) {
    UMA_ASSERT(!std::exchange(answered, true));
    write_back(reply.result);
  });

  Link peer({}, {});
  for (std::string_view rest = text_in(input); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const bool more = line.ends_with('\\');
    const std::string packet =
        static_cast<char>(more) + std::string(line.substr(0, line.size() - more));
    if (packet.size() <= kMaxLinkPacketBytes && peer.can_send(0, packet.size())) {
      peer.send(0, bytes_in(packet));
    }
    carry(peer, link);
  }
  loop.run_until([] { return false; }, loop.now());
}

}  // namespace uma
