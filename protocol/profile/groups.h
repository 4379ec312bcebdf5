// How the traffic map stays small on a large fabric.
#pragma once

#include <cstddef>

namespace uma::profile {

inline constexpr size_t kMaxGroups = 128;

// The map is of groups of 2^bits neighbouring GPUs.
constexpr unsigned group_bits(size_t gpus) {
  unsigned bits = 0;
  while (gpus > kMaxGroups << bits) ++bits;
  return bits;
}

}  // namespace uma::profile
