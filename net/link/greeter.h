// Runs the handshake on a new connection, within a time limit.
#pragma once

#include "net/link/endpoint.h"

namespace uma {

class Greeter {
 public:
  // One of them is called, once. It should destroy the greeter.
  struct Handlers {
    std::function<void(std::unique_ptr<Endpoint>)> on_success;
    std::function<void(const Failure&)> on_failure;
  };

  // `config` outlives it.
  Greeter(Loop& loop, std::unique_ptr<media::Connection> connection, Handshake::Role role,
          const EndpointConfig& config, Handlers handlers);

  // Tells the peer why, and calls on_failure.
  void refuse(const Failure& reason);
  std::string peer() const { return connection_->peer(); }

 private:
  void receive(Bytes message);
  void send();
  void advance();

  Loop& loop_;
  const EndpointConfig& config_;
  std::unique_ptr<media::Connection> connection_;
  Handshake handshake_;
  bool offered_ = false;
  Timer limit_;
  Callbacks<Handlers> handlers_;
};

}  // namespace uma
