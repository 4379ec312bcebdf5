// Quick tests of all of a warp's addresses at once.
#pragma once

#include "base/arch/wide.h"
#include "ptx/code/lanes.h"
#include "ptx/code/region.h"

namespace uma::ptx {

inline bool holds(const Region& region, uint64_t address, uint64_t bytes) {
  return address >= region.begin && address < region.end && bytes <= region.end - address;
}

inline std::byte* pointer_into(const Region& region, uint64_t address) {
  return reinterpret_cast<std::byte*>(region.target + (address - region.begin));
}

// Each lane accesses `bytes`, a power of two, at its base plus `offset`.
struct Addresses {
  uint64_t operator[](size_t lane) const { return bases[lane] + offset; }

  // Whether all 32 are aligned, inside the region, and follow one another.
  bool are_a_run_in(const Region& region) const {
    const uint64_t first = bases[0];
    if (bases[kWarpSize - 1] - first != (kWarpSize - 1) * bytes) return false;
    uint64_t gaps = 0;
    UMA_INDEPENDENT_ITERATIONS
    for (uint64_t lane = 0; lane < kWarpSize; ++lane) gaps |= (bases[lane] - lane * bytes) ^ first;
    return gaps == 0 && ((first + offset) & (bytes - 1)) == 0 &&
           holds(region, first + offset, kWarpSize * bytes);
  }

  // Whether those of these lanes are aligned and inside the region.
  bool are_in(const Region& region, Lanes lanes) const {
    const uint64_t last = region.end - region.begin - bytes;
    uint64_t signs = 0;
    uint64_t places = region.begin;
    const auto note = [&](size_t lane) {
      const uint64_t within = bases[lane] + (offset - region.begin);
      signs |= within | (last - within);
      places |= within;
    };
    if (lanes == kAllLanes) {
      UMA_INDEPENDENT_ITERATIONS
      for (size_t lane = 0; lane < kWarpSize; ++lane) note(lane);
    } else {
      for (const unsigned lane : EachLane{lanes}) note(lane);
    }
    return (signs | last) >> 63 == 0 && (places & (bytes - 1)) == 0;
  }

  const uint64_t* bases;
  uint64_t offset;
  uint64_t bytes;
};

}  // namespace uma::ptx
