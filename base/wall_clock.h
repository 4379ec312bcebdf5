// Times that other hosts and later readers can compare, as far as the hosts' clocks agree.
#pragma once

#include "base/clock.h"

namespace uma {

inline uint64_t wall_nanoseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / 1ns;
}

inline uint64_t wall_microseconds() { return wall_nanoseconds() / 1000; }

}  // namespace uma
