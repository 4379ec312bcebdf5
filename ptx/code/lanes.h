// Sets of a warp's threads, and the registers that hold a value for each.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace uma::ptx {

inline constexpr unsigned kWarpSize = 32;

// Bit n stands for lane n.
using Lanes = uint32_t;
inline constexpr Lanes kAllLanes = ~Lanes{0};

template <class T>
using PerLane = std::array<T, kWarpSize>;

// A table, because loops that read it become vector code.
inline constexpr PerLane<Lanes> kLaneBit = [] {
  PerLane<Lanes> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = Lanes{1} << lane;
  return bits;
}();

constexpr unsigned first_lane(Lanes lanes) { return std::countr_zero(lanes); }

// For `for (unsigned lane : EachLane{lanes})`.
struct EachLane {
  Lanes rest;

  EachLane begin() const { return *this; }
  static EachLane end() { return {0}; }
  unsigned operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane&) const = default;
};

// A predicate is one Lanes. Values of up to 32 bits take 32 in each lane, of which those above the
// value's own are junk.
enum class Width : uint8_t { kPredicate, k32, k64 };

constexpr uint32_t register_bytes(Width width) {
  return width == Width::kPredicate ? sizeof(Lanes)
                                    : size_t{kWarpSize} * (width == Width::k32 ? 4 : 8);
}

// What registers and constants are allocated in.
struct alignas(64) RegisterLine {
  std::byte bytes[64];
};

}  // namespace uma::ptx
