// One run of the manager: its registry, and the services on it.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "fabricd/services.h"
#include "net/daemon/options.h"

namespace uma::fabricd {

class Daemon {
 public:
  // Throws a Failure if it cannot listen.
  Daemon(Loop& loop, const control::DaemonOptions& options, Topology topology)
      : topology_(with_bays(std::move(topology))),
        registry_(loop, topology_, media::Address::parse(options.listen), options.key),
        services_(make_services(registry_, options.key)) {}

  const Registry& registry() const { return registry_; }

 private:
  const Topology topology_;
  Registry registry_;
  std::vector<std::unique_ptr<Service>> services_;
};

}  // namespace uma::fabricd
