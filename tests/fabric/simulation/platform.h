// What a simulated daemon's loop has in place of Asio and the host.
#pragma once

#include "net/link/endpoint.h"
#include "net/loop/platform.h"
#include "tests/fabric/simulation/network.h"

namespace uma::sim {

// Only programs' sockets and doorbells are real descriptors. All else is the network's.
class FakePlatform final : public Platform, public media::Network, public LinkObserver {
 public:
  FakePlatform(sim::Network& network, Host host) : network_(network), host_(host) {}

  // A program has used a descriptor. Nothing else can make one ready, so they are not polled idly.
  void note_descriptors() { descriptors_used_ = true; }
  bool descriptors_used() const { return descriptors_used_; }

  TimePoint now() const override { return network_.now(); }
  Random& random() override { return network_; }
  std::shared_ptr<Watch::State> watch(int fd) override;
  bool dispatch(TimePoint now, bool rings_busy) override;
  // A simulated daemon is never left to wait, and has no signals or names. These three throw.
  void sleep(TimePoint deadline) override;
  void on_stop_signal(std::function<void()> stop) override;
  std::shared_ptr<void> look_up(const std::string& host,
                                std::function<void(const HostAddresses&)> on_done) override;

  std::shared_ptr<media::Medium> open(const media::Config& /*config*/) override {
    return network_.medium_of(host_);
  }
  // Asserts that the link is within its bounds, and has met no broken protocol.
  void on_flushed(const Link& link) override;

 private:
  struct Descriptor;

  bool poll_descriptors();

  sim::Network& network_;
  Host host_;
  std::vector<std::shared_ptr<Watch::State>> descriptors_;
  bool descriptors_used_ = false;
};

}  // namespace uma::sim
