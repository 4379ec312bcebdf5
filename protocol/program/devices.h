// A node's devices that are not GPUs, as numbered in its ports.
#pragma once

#include "protocol/fabric/address.h"

namespace uma {

inline constexpr unsigned kHostDevice = kMaxGpusPerNode;
inline constexpr unsigned kPoolDevice = kMaxGpusPerNode + 1;
// It names managed allocations, whose pages may be anywhere, and has no memory.
inline constexpr unsigned kManagedDevice = kMaxGpusPerNode + 2;
inline constexpr unsigned kOtherDevices = 3;

}  // namespace uma
