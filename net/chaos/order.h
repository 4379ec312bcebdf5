// What `uma chaos` tells one daemon to do.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "net/control/fields.h"

namespace uma::chaos {

enum class Fault : unsigned {
  kKill,
  kFreeze,
  kRestart,
  kStall,
  kPartition,
  kBlackHole,
  kReset,
  kDrop,
  kCorrupt,
  kDuplicate,
  kDelay,
  kThrottle,
  kPoison,
  kFailImport,
  kFailBind,
  kReapplyReplays,
  kHeal,
};
inline constexpr std::array<std::string_view, 17> kFaultNames = {
    "kill",   "freeze",      "restart",   "stall",           "partition", "black-hole",
    "reset",  "drop",        "corrupt",   "duplicate",       "delay",     "throttle",
    "poison", "fail-import", "fail-bind", "reapply-replays", "heal"};

constexpr bool is_link_fault(Fault fault) {
  return fault >= Fault::kPartition && fault <= Fault::kThrottle;
}

// As the daemon sees it.
enum Direction : unsigned { kOut = 1, kIn = 2, kBoth = kOut | kIn };

// A daemon's connections are wires: one for each plane, by its number, and one to the manager.
inline constexpr int kControlWire = -1;
inline constexpr int kEveryPlane = -2;
inline constexpr int kEveryRank = -1;
// Of each kind, in one daemon.
inline constexpr size_t kMaxActiveFaults = 1024;

struct Order {
  uint64_t seed = 0;
  Fault fault = Fault::kHeal;
  int64_t lasts_ns = 0;  // 0: until a heal

  // Link faults.
  int wire = kEveryPlane;
  unsigned direction = kBoth;
  bool and_control = false;
  double rate = 1;
  int64_t delay_ns = 0;
  double bytes_per_second = 0;

  // Faults of programs. An empty name or job matches all.
  bool for_programs = false;
  int rank = kEveryRank;
  std::string name;
  std::string job;
  uint64_t count = 1;

  // Poison: at a pointer, or else at an offset in a GPU.
  uint64_t address = 0;
  unsigned gpu = 0;
  uint64_t offset = 0;
  uint64_t bytes = 4096;

  UMA_FIELDS(seed, fault, lasts_ns, wire, direction, and_control, rate, delay_ns, bytes_per_second,
             for_programs, rank, name, job, count, address, gpu, offset, bytes)

  Duration lasts() const { return std::chrono::nanoseconds(lasts_ns); }
  TimePoint end(TimePoint start) const { return lasts_ns > 0 ? start + lasts() : kNever; }
};

}  // namespace uma::chaos
