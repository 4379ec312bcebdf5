// The manager's part in teams and multicast objects.
#pragma once

#include <memory>
#include <vector>

#include "fabricd/core/registry.h"

namespace uma::fabricd {

// They also say who waits for whom.
std::vector<std::unique_ptr<Service>> make_collective_services(Registry& registry);

std::unique_ptr<Service> make_shrinks(Registry& registry);

}  // namespace uma::fabricd
