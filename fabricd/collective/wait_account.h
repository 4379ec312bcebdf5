// Puts into words what a survey of the nodes has found.
#pragma once

#include <set>

#include "fabricd/collective/wait.h"
#include "fabricd/core/registry.h"

namespace uma::fabricd {

// "waits" and "others" are sentences on the ranks that wait and those that do not. "ranks" has each
// program as its node described it.
Json account_for(std::vector<Json> programs, const std::vector<Wait>& waits,
                 const std::set<unsigned>& silent_nodes);

}  // namespace uma::fabricd
