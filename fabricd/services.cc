#include "fabricd/services.h"

#include "fabricd/chaos/chaos.h"
#include "fabricd/collective/services.h"

namespace uma::fabricd {

std::vector<std::unique_ptr<Service>> make_services(Registry& registry, const ClusterKey& key) {
  std::vector<std::unique_ptr<Service>> services = make_collective_services(registry);
  services.push_back(make_shrinks(registry));
  services.push_back(make_chaos(registry));
  services.push_back(make_routes(registry));
  services.push_back(make_addresses(registry));
  services.push_back(make_pools(registry));
  services.push_back(make_status(registry, key));
  for (const auto& service : services) registry.add(*service);
  return services;
}

}  // namespace uma::fabricd
