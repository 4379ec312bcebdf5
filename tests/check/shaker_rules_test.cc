// What the shaker may reorder, and how its choices follow from the seed.
#include <gtest/gtest.h>

#include "libuma/inspect/dice.h"
#include "libuma/inspect/footprint.h"
#include "tests/check/recording.h"

namespace uma::check {
namespace {

TEST(Dice, ASeedFixesTheChoicesAndDelaysThinOut) {
  using lib::inspect::Dice;
  const auto total = [](const Dice& dice, uint64_t count) {
    Duration sum{};
    for (uint64_t n = 0; n < count; ++n) {
      sum += dice.stall(lib::inspect::Point::kAcquire, n) + dice.pause(n);
    }
    return sum;
  };
  EXPECT_EQ(total({1, 0}, 100), total({1, 0}, 100));
  EXPECT_NE(total({1, 0}, 100), total({2, 0}, 100));
  EXPECT_NE(total({1, 0}, 100), total({1, 1}, 100));
  EXPECT_GT(total({1, 0}, 100), 50ms);
  EXPECT_LT(total({1, 0}, 200'000), 1s);
}

TEST(Footprint, KeepsOnlyTheOrderThatTheModelPromises) {
  using lib::inspect::Footprint;
  const auto of = [](uint64_t fences, uint64_t address, Footprint::Use use) {
    Footprint footprint(fences);
    footprint.add({address}, 8, use);
    return footprint;
  };
  const Footprint put = of(0, kGpu0, Footprint::kWrite);
  EXPECT_TRUE(put.precedes(of(0, kGpu0 + 4, Footprint::kRead)));
  EXPECT_TRUE(put.precedes(of(0, kGpu0, Footprint::kAdd)));
  EXPECT_FALSE(put.precedes(of(0, kGpu0 + 8, Footprint::kWrite)));
  EXPECT_TRUE(put.precedes(of(1, kGpu0 + 8, Footprint::kWrite)));
  EXPECT_FALSE(put.precedes(of(1, kGpu1, Footprint::kWrite)));
  EXPECT_FALSE(of(0, kGpu0, Footprint::kAdd).precedes(of(0, kGpu0, Footprint::kAdd)));
}

}  // namespace
}  // namespace uma::check
