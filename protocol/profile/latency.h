// The buckets of a latency histogram: two to each doubling, from 1 µs to 16 s.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace uma::profile {

inline constexpr size_t kLatencyBuckets = 50;

// The most seconds in a bucket. The last has all that are longer too.
inline double latency_bound(size_t bucket) {
  return 1e-6 * std::exp2(static_cast<double>(bucket) / 2);
}

inline size_t latency_bucket(double seconds) {
  const double bucket = std::ceil(2 * std::log2(std::max(seconds * 1e6, 1.0)));
  return std::min(static_cast<size_t>(bucket), kLatencyBuckets - 1);
}

}  // namespace uma::profile
