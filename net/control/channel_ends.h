// The ways to get a control channel: serve them, keep one to a server, or make a single call.
#pragma once

#include "net/control/channel.h"
#include "net/link/acceptor.h"
#include "net/link/dialer.h"

namespace uma::control {

class Server {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Channel>)>;

  // Throws a Failure if it cannot listen.
  Server(Loop& loop, const media::Address& address, const ClusterKey& key, OnAccept on_accept);

  // With the port that it really has.
  media::Address address() const { return acceptor_.address(); }

 private:
  Acceptor acceptor_;
};

// Dials, and dials again whenever that fails or the channel closes.
class Client {
 public:
  // Called from the loop only. All but `address` may destroy the client.
  struct Handlers {
    // Asked before each attempt. A Failure thrown here fails the attempt.
    std::function<media::Address()> address;
    std::function<void(Channel&)> on_up;
    // For every channel. When its on_close is called, channel() is already null.
    Channel::Handlers channel;
    // As for a Dialer.
    std::function<void(const Failure&)> on_attempt_failed;
    // Puts a layer around the medium, if it is set.
    std::function<std::shared_ptr<media::Medium>(std::shared_ptr<media::Medium>)> wrap_medium;
  };

  Client(Loop& loop, const ClusterKey& key, const Handlers& handlers);
  ~Client();

  // Null while it is down.
  Channel* channel();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Dials once, calls and blocks for the result. Throws the reply's Failure, UMA_ERROR_TIMEOUT, the
// server's refusal, or UMA_ERROR_NO_MANAGER if nobody listens or the server goes away.
Document call_once_raw(const media::Address& address, const ClusterKey& key,
                       const std::string& method, const Document& params, Duration timeout);

template <CallMessage M>
typename M::Result call_once(const media::Address& address, const ClusterKey& key, const M& message,
                             Duration timeout) {
  return call_once_raw(address, key, M::kMethod, Document::of(message), timeout)
      .template as<typename M::Result>(M::kMethod);
}

}  // namespace uma::control
