#include "net/control/channel_ends.h"

#include <fmt/core.h>

namespace uma::control {
namespace {

media::Config medium_for(const media::Address& address) {
  return {.name = address.is_unix() ? "shm" : "tcp"};
}

// A client learns its address anew for each attempt, and so its medium too.
class AnyMedium : public media::Medium {
 public:
  explicit AnyMedium(Loop& loop) : loop_(loop) {}

  std::unique_ptr<media::Listener> listen(const media::Address& address,
                                          media::Listener::OnAccept on_accept) override {
    return media::open(loop_, medium_for(address))->listen(address, std::move(on_accept));
  }
  std::unique_ptr<media::Connection> dial(const media::Address& address) override {
    return media::open(loop_, medium_for(address))->dial(address);
  }

 private:
  Loop& loop_;
};

std::shared_ptr<media::Medium> client_medium(Loop& loop, const Client::Handlers& handlers) {
  const auto medium = std::make_shared<AnyMedium>(loop);
  return handlers.wrap_medium ? handlers.wrap_medium(medium) : medium;
}

}  // namespace

Server::Server(Loop& loop, const media::Address& address, const ClusterKey& key, OnAccept on_accept)
    : acceptor_(loop, medium_for(address), address, {.key = key},
                [&loop, on_accept = std::move(on_accept)](std::unique_ptr<Endpoint> endpoint) {
                  on_accept(std::make_unique<Channel>(loop, std::move(endpoint)));
                }) {}

class Client::State {
 public:
  State(Loop& loop, const ClusterKey& key, const Handlers& handlers)
      : loop_(loop),
        handlers_(handlers),
        dialer_(loop, client_medium(loop, handlers), {.key = key},
                {.address = handlers.address,
                 .on_up = [this](Endpoint& endpoint) { come_up(endpoint); },
                 .on_down = [this](const Failure& reason) { go_down(reason); },
                 .on_attempt_failed = handlers.on_attempt_failed}) {}

  Channel* channel() { return dialer_.endpoint() != nullptr ? channel_.get() : nullptr; }

 private:
  void come_up(Endpoint& endpoint) {
    channel_.reset(new Channel(loop_, endpoint));
    channel_->set_handlers(handlers_->channel);
    handlers_.call(&Handlers::on_up, *channel_);
  }

  void go_down(const Failure& reason) {
    if (handlers_.survives([&] { channel_->end(reason); })) channel_.reset();
  }

  Loop& loop_;
  Callbacks<Handlers> handlers_;
  Dialer dialer_;
  std::unique_ptr<Channel> channel_;
};

Client::Client(Loop& loop, const ClusterKey& key, const Handlers& handlers)
    : state_(std::make_unique<State>(loop, key, handlers)) {}
Client::~Client() = default;

Channel* Client::channel() { return state_->channel(); }

Document call_once_raw(const media::Address& address, const ClusterKey& key,
                       const std::string& method, const Document& params, Duration timeout) {
  Loop loop;
  Document result;
  std::optional<Failure> failure;
  const auto finish = [&](const RawReply& reply) {
    const bool gone = !reply.answered && reply.status == UMA_ERROR_NODE_LOST;
    if (!reply.ok()) failure.emplace(gone ? UMA_ERROR_NO_MANAGER : reply.status, reply.sentence);
    result = reply.result;
    loop.stop();
  };
  const auto give_up = [&](const Failure& reason) { finish({Outcome::of(reason, false)}); };
  Timer limit(loop, [&] {
    give_up({UMA_ERROR_TIMEOUT, fmt::format("{} did not answer \"{}\" within {:g} s",
                                            address.to_string(), method, to_seconds(timeout))});
  });
  limit.set_after(timeout);
  const Client client(loop, key,
                      {.address = [&] { return address; },
                       .on_up =
                           [&](Channel& channel) {
                             channel.set_dead_after(kNoTimeout);  // `limit` decides
                             channel.call_raw(method, params, finish);
                           },
                       .on_attempt_failed = give_up});
  loop.run();
  if (failure) throw Failure(*failure);
  return result;
}

}  // namespace uma::control
