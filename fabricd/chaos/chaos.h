// Passes the orders of `uma chaos` to their daemons, and obeys those for the manager.
#pragma once

#include "fabricd/core/registry.h"

namespace uma::fabricd {

std::unique_ptr<Service> make_chaos(Registry& registry);

}  // namespace uma::fabricd
