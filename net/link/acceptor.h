// Listens, and yields an endpoint for each peer that proves the cluster key.
#pragma once

#include <list>

#include "net/link/endpoint.h"

namespace uma {

class Greeter;

class Acceptor {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Endpoint>)>;

  // Throws a Failure if it cannot listen. Refusals go to the log.
  Acceptor(Loop& loop, const media::Config& medium, const media::Address& address,
           EndpointConfig config, OnAccept on_accept);
  ~Acceptor();

  // With the port that it really has.
  media::Address address() const { return listener_->address(); }
  // Changes apply to later endpoints.
  EndpointConfig& config() { return config_; }

 private:
  struct Handlers {
    OnAccept on_accept;
  };

  void greet(std::unique_ptr<media::Connection> connection);
  void log_refusal(const std::string& peer, const Failure& reason);

  Loop& loop_;
  EndpointConfig config_;
  std::list<std::unique_ptr<Greeter>> greeters_;  // oldest first
  TimePoint quiet_until_;
  std::unique_ptr<media::Listener> listener_;
  Callbacks<Handlers> handlers_;
};

}  // namespace uma
