// Which operations are worth reading the clock for.
#pragma once

#include <cstdint>

namespace uma::profile {

inline constexpr uint64_t kAlwaysSampled = 256;
inline constexpr unsigned kSampleBits = 4;

// How many operations the one with this number, from 0, stands for; 0 if it is not sampled. The
// golden ratio spreads the samples evenly, yet in step with no loop.
constexpr uint32_t sample_weight(uint64_t number) {
  if (number < kAlwaysSampled) return 1;
  return (number * 0x9E37'79B9'7F4A'7C15) >> (64 - kSampleBits) == 0 ? 1U << kSampleBits : 0;
}

}  // namespace uma::profile
