// When a waiter polls and when it sleeps, on a made-up clock.
#include "base/spin_policy.h"

#include <gtest/gtest.h>

namespace uma {
namespace {

constexpr int kWaits = 10'000;

struct Load {
  Duration yield;  // how long one takes
  Duration wait;   // until the work is there; a sleep ends then
};

// Returns how many of kWaits began with a spin.
int spins(SpinPolicy& policy, Load load) {
  int count = 0;
  for (int i = 0; i < kWaits; ++i) {
    TimePoint now;
    const bool found = policy.spin([&](TimePoint at) { return at >= TimePoint{load.wait}; },
                                   [&] { return now; }, [&] { now += load.yield; });
    if (now != TimePoint{}) ++count;
    if (!found) policy.slept(TimePoint{load.wait} - now);
  }
  return count;
}

TEST(SpinPolicy, SpinsOnIdleCoresOnlyWhileWorkComesSoon) {
  SpinPolicy policy;
  EXPECT_EQ(spins(policy, {1us, 20us}), kWaits);
  EXPECT_LT(spins(policy, {1us, 500us}), kWaits / 100);
  EXPECT_GT(spins(policy, {1us, 20us}), kWaits * 8 / 10);
}

TEST(SpinPolicy, SpinsAmongOtherPollers) {
  SpinPolicy policy;
  EXPECT_EQ(spins(policy, {200us, 1ms}), kWaits);
  EXPECT_LT(spins(policy, {200us, 100ms}), kWaits / 100);
}

TEST(SpinPolicy, SleepsBesideAProcessThatKeepsTheCore) {
  for (const Duration slice : {1500us, 4000us}) {
    SpinPolicy policy;
    policy.slept(1h);
    EXPECT_LT(spins(policy, {slice, 100us}), kWaits / 100);
  }
}

}  // namespace
}  // namespace uma
