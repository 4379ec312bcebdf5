// Kills the switches of a fabric with two planes while a thread keeps it busy.
#pragma once

#include <atomic>

#include "tests/support/fabric.h"

namespace uma::test {

// `laps` must rise by more than `least` with either switch dead, and after both have been.
inline void kill_switches_under_load(const Fabric& fabric, const std::atomic<uint64_t>& laps,
                                     uint64_t least) {
  const auto goes_on = [&] {
    const uint64_t before = laps;
    return eventually([&] { return laps > before + least; });
  };
  for (const auto& [first, second] :
       {std::pair("switch-0", "switch-1"), std::pair("switch-1", "switch-0")}) {
    fabric.kill(first);
    ASSERT_TRUE(goes_on());
    fabric.kill(second);
    fabric.repair();
    ASSERT_TRUE(goes_on());
  }
}

}  // namespace uma::test
