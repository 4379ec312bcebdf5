// A control channel whose peer has the key, and sends any text. Each line is one packet, and one
// that ends in a backslash is continued.
#include <nlohmann/json.hpp>

#include "net/control/channel.h"
#include "tests/fuzz/fuzz.h"

namespace uma {
namespace {

using control::Json;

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
  channel.set_handlers({.on_call = [](const std::string& method, const Json& params,
                                      const control::Responder& responder) {
    if (method == "echo") responder.reply(params);
    if (method == "field") responder.reply(params.at("number").get<unsigned>());
  }});
  bool answered = false;
  channel.call("status", {}, [&](const control::Reply& reply) {
    UMA_ASSERT(!std::exchange(answered, true) && (reply.ok() || reply.result.is_null()));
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
