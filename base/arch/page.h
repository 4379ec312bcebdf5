// The sizes of this CPU's pages and cache lines.
#pragma once

#include <cstddef>

namespace uma {

inline constexpr size_t kPageBytes = 4096;
inline constexpr size_t kCacheLineBytes = 64;

}  // namespace uma
