// Says in words what warps are waiting for.
#pragma once

#include "ptx/warp/core.h"
#include "ptx/warp/readings.h"

namespace uma::ptx {

// "(1,0,0)".
std::string text_of(const Extent3& index);

// One sentence for each line at which warps spin, and then for each at which they are blocked.
std::vector<std::string> describe_waits(std::span<const std::unique_ptr<Cluster>> clusters,
                                        size_t most);
// One for each line that has made these readings. `is_all` means that the loops change nothing.
std::vector<std::string> describe_rereading(std::span<const Readings::Entry> entries, bool is_all);
std::string describe_deadlock(const Cluster& cluster);

}  // namespace uma::ptx
