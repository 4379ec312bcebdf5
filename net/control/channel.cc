// A call is {"id", "method", "params"}, and a notification the same without the ID. A reply is
// {"id", "result"} or {"id", "status", "error"}.
#include "net/control/channel.h"

#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/log/log.h"
#include "net/control/channel_stream.h"
#include "protocol/link/frame.h"

namespace uma::control {
namespace {

std::string in_quotes(const std::string& text) { return Document::of(text).text(); }

// Runs the owner's `work` on what the peer sent, and returns what it threw.
template <class Work>
std::optional<Failure> failure_of(const std::string& method, const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure;
  } catch (const Json::exception& error) {
    return Failure(UMA_ERROR_PROTOCOL,
                   fmt::format("a \"{}\" message is malformed: {}", method, error.what()));
  } catch (const std::out_of_range&) {
    return Failure(UMA_ERROR_PROTOCOL,
                   fmt::format("a \"{}\" message names something that does not exist", method));
  }
}

template <class Work>
void log_failure_of(const std::string& method, const Work& work) {
  if (const auto failure = failure_of(method, work)) {
    log::warning("handling \"{}\" failed: {}", method, failure->what());
  }
}

}  // namespace

struct RawResponder::State {
  ~State();
  void answer(const std::string& members);
  void fail(const Failure& failure);

  std::weak_ptr<Channel::State> channel;  // reset by the answer
  uint64_t id = 0;
  std::string method;
  OnRawReply local;  // in place of the channel, and also reset
};

// Whatever calls the owner holds a reference, since the owner may destroy the Channel.
class Channel::State : public std::enable_shared_from_this<State> {
 public:
  State(Loop& loop, Endpoint& endpoint)
      : peer(endpoint.peer()), link(&endpoint.link()), loop_(loop) {
    link->set_handlers({
        .on_packet = [this](Lane lane, Bytes packet) { shared_from_this()->receive(lane, packet); },
        .on_credit = [this](Lane) { stream_.pump(*link); },
        .on_writable = [this] { stream_.pump(*link); },
    });
  }

  void send(std::string text) {
    check_limits(text);
    if (link == nullptr) return;
    if (stream_.enqueue(std::move(text))) return stream_.pump(*link);
    link->close({UMA_ERROR_LIMIT, fmt::format("more than {} MiB of control messages are unread",
                                              kMaxQueuedBytes / kMiB)});
  }

  void call(const std::string& method, const Document& params, OnRawReply on_reply,
            Duration timeout) {
    const uint64_t id = ++last_id_;
    send(fmt::format(R"({{"id":{},"method":{},"params":{}}})", id, in_quotes(method),
                     params.text()));
    PendingCall& call = calls_[id] = {method, std::move(on_reply)};
    if (timeout == kNoTimeout && !ended_) return;
    call.limit = std::make_unique<Timer>(
        loop_, [this, id, timeout] { shared_from_this()->give_up(id, timeout); });
    call.limit->set_after(ended_ ? Duration::zero() : timeout);
  }

  void end(const Failure& reason) {
    link = nullptr;
    ended_ = reason;
    const uint64_t last = last_id_;
    while (!calls_.empty() && calls_.begin()->first <= last) give_up(calls_.begin()->first, {});
    handlers.call(&Handlers::on_close, reason);
  }

  void abandon() {
    if (link != nullptr) link->set_handlers({});
    link = nullptr;
    handlers.set({});
    calls_.clear();
  }

  const std::string peer;
  Link* link;  // null once the channel has ended
  Callbacks<Handlers> handlers;

 private:
  struct PendingCall {
    std::string method;
    OnRawReply on_reply;
    std::unique_ptr<Timer> limit;
  };

  void receive(Lane lane, Bytes packet) {
    const auto failure = failure_of("control", [&] {
      if (const auto text = stream_.receive(*link, lane, packet)) dispatch(Json::parse(*text));
    });
    if (failure && link != nullptr) link->close(*failure);
  }

  void dispatch(Json message) {
    if (!message.contains("method")) return take_reply(message);
    const auto& method = message.at("method").get_ref<const std::string&>();
    const Document params(std::move(message.at("params")));
    if (message.contains("id")) return serve(message.at("id").get<uint64_t>(), method, params);
    log_failure_of(method, [&] { handlers.call(&Handlers::on_notification, method, params); });
  }

  void serve(uint64_t id, const std::string& method, const Document& params) {
    const auto duty = std::make_shared<RawResponder::State>();
    duty->channel = weak_from_this();
    duty->id = id;
    duty->method = method;
    const RawResponder responder(duty);
    const auto failure =
        failure_of(method, [&] { handlers.call(&Handlers::on_call, method, params, responder); });
    if (failure) responder.fail(*failure);
  }

  void take_reply(Json& message) {
    const auto id = message.at("id").get<uint64_t>();
    if (message.contains("result")) return finish(id, {{}, Document(std::move(message["result"]))});
    finish(id, {{error_from_wire(message.at("status").get<uint64_t>()),
                 message.at("error").get<std::string>()}});
  }

  void give_up(uint64_t id, Duration timeout) {
    if (ended_) return finish(id, {Outcome::of(*ended_, false)});
    finish(id, {{UMA_ERROR_TIMEOUT,
                 fmt::format("{} did not answer \"{}\" within {:g} s", peer, calls_.at(id).method,
                             to_seconds(timeout)),
                 false}});
  }

  // A reply may come after its call has timed out.
  void finish(uint64_t id, const RawReply& reply) {
    const auto entry = calls_.extract(id);
    if (!entry || !entry.mapped().on_reply) return;
    log_failure_of(entry.mapped().method, [&] { entry.mapped().on_reply(reply); });
  }

  Loop& loop_;
  MessageStream stream_;
  std::map<uint64_t, PendingCall> calls_;
  uint64_t last_id_ = 0;
  std::optional<Failure> ended_;
};

RawResponder::State::~State() {
  if (channel.expired()) return;
  try {
    fail({UMA_ERROR_UNSUPPORTED, fmt::format("the call \"{:.100}\" was not served", method)});
  } catch (const std::exception& error) {
    log::error("cannot answer a call: {}", error.what());
  }
}

void RawResponder::State::answer(const std::string& members) {
  if (const auto open = channel.lock()) open->send(fmt::format(R"({{"id":{},{}}})", id, members));
  channel.reset();
}

void RawResponder::State::fail(const Failure& failure) {
  constexpr size_t kMaxSentenceBytes = 64 * kKiB;
  const std::string sentence = std::string(failure.what()).substr(0, kMaxSentenceBytes);
  answer(fmt::format(R"("status":{},"error":{})", static_cast<int>(failure.status()),
                     in_quotes(sentence)));
}

RawResponder RawResponder::to(OnRawReply on_reply) {
  const auto state = std::make_shared<State>();
  state->local = std::move(on_reply);
  return RawResponder(state);
}

void RawResponder::reply(const Document& result) const {
  if (state_->local) return std::exchange(state_->local, nullptr)({{}, result});
  try {
    state_->answer("\"result\":" + result.text());
  } catch (const Failure& too_large) {
    fail(too_large);
  }
}

void RawResponder::fail(const Failure& failure) const {
  if (state_->local) return std::exchange(state_->local, nullptr)({Outcome::of(failure)});
  state_->fail(failure);
}

bool RawResponder::waiting() const {
  if (state_->local) return true;
  const auto channel = state_->channel.lock();
  return channel && channel->link != nullptr;
}

Channel::Channel(Loop& loop, Endpoint& endpoint)
    : state_(std::make_shared<State>(loop, endpoint)) {}

Channel::Channel(Loop& loop, std::unique_ptr<Endpoint> endpoint) : Channel(loop, *endpoint) {
  owned_endpoint_ = std::move(endpoint);
  owned_endpoint_->set_on_close([this](const Failure& reason) { end(reason); });
}

Channel::~Channel() { state_->abandon(); }

void Channel::end(const Failure& reason) { state_->shared_from_this()->end(reason); }
void Channel::set_handlers(Handlers handlers) { state_->handlers.set(std::move(handlers)); }

void Channel::call_raw(const std::string& method, const Document& params, OnRawReply on_reply,
                       Duration timeout) {
  state_->call(method, params, std::move(on_reply), timeout);
}

void Channel::notify_raw(const std::string& method, const Document& params) {
  state_->send(fmt::format(R"({{"method":{},"params":{}}})", in_quotes(method), params.text()));
}

void Channel::close(const Failure& reason) {
  if (state_->link != nullptr) state_->link->close(reason);
}

void Channel::set_dead_after(Duration silence) {
  if (state_->link != nullptr) state_->link->set_dead_after(silence);
}

const std::string& Channel::peer() const { return state_->peer; }

}  // namespace uma::control
