// The choices of `uma run --shake`. Each depends only on the seed, the rank, the kind of choice and
// how many of that kind came before it.
//
// Delays are long and frequent at first, and thin out, so their sum grows with the logarithm of a
// program's length.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"
#include "base/split_mix.h"

namespace uma::lib::inspect {

enum class Point : uint8_t {
  kRelease,
  kAcquire,
  kMeeting,
  kPacket,
  kPause,
  kPick,
  kKernel,
  kPriority,
  kChange,
  kCount
};

class Dice {
 public:
  static constexpr Duration kLongestStall = 2ms;
  static constexpr Duration kLongestPause = 16ms;

  constexpr Dice() = default;
  constexpr Dice(uint64_t seed, int rank)
      : key_(split_mix(split_mix(seed) + static_cast<uint64_t>(rank))) {}

  // For the nth of a process's threads to take part.
  constexpr Dice of_agent(uint64_t n) const { return {key_, static_cast<int>(n)}; }
  constexpr uint64_t roll(Point point, uint64_t n) const {
    return split_mix(split_mix(key_ + static_cast<uint64_t>(point)) + n);
  }

  // Whether an agent gets a new priority at its nth step. A run's length is not known beforehand,
  // so each tenfold of steps has about two such points.
  constexpr bool changes_priority(uint64_t n) const {
    return roll(Point::kChange, n) % (n + 4) == 0;
  }
  // Whether its nth hold of that kind lasts until waiting agents have had another look.
  constexpr bool is_careful(Point point, uint64_t n) const {
    return roll(point, n) % (n + 1) < kCarefulHolds;
  }

  // How long a thread sleeps at its nth point of that kind.
  constexpr Duration stall(Point point, uint64_t n) const {
    const uint64_t bits = roll(point, n);
    return bits % std::max<uint64_t>(n, 32) < 10 ? upper_half(kLongestStall, bits) : Duration{};
  }

  // How long the other held writes stay behind the nth that was sent ahead of them.
  constexpr Duration pause(uint64_t n) const {
    const uint64_t bits = roll(Point::kPause, n);
    if (n < 48) return upper_half(kLongestPause * 3 / static_cast<int>(3 + n), bits);
    return bits % n < 48 ? upper_half(1ms, bits) : Duration{};
  }

  // Which of `held` writes, oldest first, goes ahead. The newest is the likeliest to be a flag.
  constexpr size_t pick(uint64_t n, size_t held) const {
    const uint64_t bits = roll(Point::kPick, n);
    return n == 0 || bits % 4 != 0 ? held - 1 : (bits >> 32) % held;
  }

 private:
  static constexpr uint64_t kCarefulHolds = 64;

  static constexpr Duration upper_half(Duration most, uint64_t bits) {
    return most / 2 + most * static_cast<int>(bits >> 56) / 512;
  }

  uint64_t key_ = 0;
};

}  // namespace uma::lib::inspect
