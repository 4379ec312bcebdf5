// Says in words what warps are waiting for.
#pragma once

#include "ptx/warp/core.h"

namespace uma::ptx {

// "(1,0,0)".
std::string text_of(const Extent3& index);

// One sentence for each line at which warps spin, and then for each at which they are blocked.
std::vector<std::string> describe_waits(std::span<const std::unique_ptr<Cluster>> clusters,
                                        size_t most);
std::string describe_deadlock(const Cluster& cluster);

}  // namespace uma::ptx
