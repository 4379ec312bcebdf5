// What other commands need of a fabric's pools.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace uma::tools {

class Manager;
class StandingFabric;

// Returns once the pools among these daemons are up, or throws a Failure. The manager's own wait
// leaves out those that were added.
void wait_for_pools(const Manager& manager, const StandingFabric& fabric,
                    const std::vector<std::string>& daemons);

// From the manager's status. It prints nothing, and returns false, if there is no pool.
bool print_pools(const nlohmann::json& status);

}  // namespace uma::tools
