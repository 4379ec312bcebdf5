// Times an operation for about a given while.
#pragma once

#include "base/clock.h"

namespace uma::bench {

// Seconds for each call. Batches grow, so that reading the clock costs a fast operation nothing.
double seconds_each(double seconds, const auto& operation) {
  const TimePoint start = Clock::now();
  for (uint64_t calls = 0;;) {
    const uint64_t batch = calls / 8 + 1;
    for (uint64_t i = 0; i < batch; ++i) operation();
    calls += batch;
    const double elapsed = to_seconds(Clock::now() - start);
    if (elapsed >= seconds) return elapsed / static_cast<double>(calls);
  }
}

// The same, after a fifth of that while in which caches fill and pollers wake.
double warm_seconds_each(double seconds, const auto& operation) {
  seconds_each(seconds / 5, operation);
  return seconds_each(seconds, operation);
}

}  // namespace uma::bench
