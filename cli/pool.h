// The table of a fabric's pools.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace uma::cli {

// From the manager's status. It prints nothing, and returns false, if there is no pool.
bool print_pools(const nlohmann::json& status);

}  // namespace uma::cli
