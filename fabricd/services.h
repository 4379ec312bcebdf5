// The services that make up the manager.
#pragma once

#include "fabricd/core/registry.h"

namespace uma::fabricd {

// Tells nodes and switches of each other: routes, epochs, losses and addresses.
std::unique_ptr<Service> make_routes(Registry& registry);
// Leases the address window, and finds an address's home.
std::unique_ptr<Service> make_addresses(Registry& registry);
// Lists the pools, and finds bays for new ones.
std::unique_ptr<Service> make_pools(Registry& registry);
// Tells operators the status, and when the fabric is ready.
std::unique_ptr<Service> make_status(Registry& registry, const ClusterKey& key);

std::vector<std::unique_ptr<Service>> make_services(Registry& registry, const ClusterKey& key);

}  // namespace uma::fabricd
