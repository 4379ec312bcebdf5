// Serves a fabric's counters to Prometheus.
#pragma once

#include <memory>

#include "net/media/address.h"

namespace uma::tools {

class Manager;

// "PORT", which is on loopback, or "HOST:PORT". Port 0 is any free one. Throws a Failure.
media::Address metrics_address(const std::string& text);

// Its own threads ask the manager at each scrape, so it costs nothing in between.
class MetricsServer {
 public:
  // Throws a Failure if it cannot listen.
  MetricsServer(const Manager& manager, const media::Address& address);
  ~MetricsServer();

  std::string url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace uma::tools
