// Keeps a link to one peer: dials, and dials again whenever that fails or the link ends.
#pragma once

#include "net/link/endpoint.h"

namespace uma {

class Greeter;

class Dialer {
 public:
  // Called from the loop only. All but `address` may destroy the dialer.
  struct Handlers {
    // Asked before each attempt. A Failure thrown here fails the attempt.
    std::function<media::Address()> address;
    // Set the link's handlers here, but leave set_on_close() to the dialer.
    std::function<void(Endpoint&)> on_up;
    // The endpoint of the last on_up() is destroyed when this returns.
    std::function<void(const Failure&)> on_down;
    // An attempt failed: nobody listens, or the peer refused (UMA_ERROR_ACCESS_DENIED for another
    // key, UMA_ERROR_PROTOCOL for another version).
    std::function<void(const Failure&)> on_attempt_failed;
  };

  static constexpr Duration kFirstBackoff = 5ms;
  static constexpr Duration kMaxBackoff = 250ms;

  // Throws a Failure if the medium cannot be used here.
  Dialer(Loop& loop, const media::Config& medium, EndpointConfig config, Handlers handlers);
  Dialer(Loop& loop, std::shared_ptr<media::Medium> medium, EndpointConfig config,
         Handlers handlers);
  ~Dialer();

  // Null while the link is down.
  Endpoint* endpoint() { return endpoint_.get(); }
  // Changes apply to later endpoints.
  EndpointConfig& config() { return config_; }
  // For when the address has changed: unless the link is up, starts a new attempt without waiting.
  void dial_now();

 private:
  void dial();
  void come_up(std::unique_ptr<Endpoint> endpoint);
  void go_down(const Failure& reason);
  void fail_attempt(const Failure& reason);
  void back_off();

  Loop& loop_;
  std::shared_ptr<media::Medium> medium_;
  EndpointConfig config_;
  Duration backoff_ = kFirstBackoff;
  TimePoint up_since_;
  Timer timer_;
  std::unique_ptr<Greeter> greeter_;
  std::unique_ptr<Endpoint> endpoint_;
  Callbacks<Handlers> handlers_;
};

}  // namespace uma
