// The hostile schedule of warps, blocks and remote stores, with many seeds.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/ptx/gpu.h"

namespace uma::test {
namespace {

using ptx::Region;
using Values = std::vector<uint32_t>;

constexpr uint64_t kSeeds = 40;

// What the kernel leaves in %a for each seed, after checking that a second run leaves the same. %b
// and %c are further memory, and %b is remote.
std::vector<Values> results_of(const std::string& body, Geometry geometry, size_t count) {
  std::vector<Values> results;
  for (geometry.seed = 0; *geometry.seed < kSeeds; ++*geometry.seed) {
    const auto run = [&] {
      Gpu gpu;
      const std::span<uint32_t> out = gpu.make(count);
      gpu.run(module_of(body),
              {out.data(), gpu.make(1024, Region::kRemote).data(), gpu.make(1024).data()},
              geometry);
      return Values(out.begin(), out.end());
    };
    results.push_back(run());
    EXPECT_EQ(run(), results.back()) << "seed " << *geometry.seed;
  }
  return results;
}

size_t count_other_than(const Values& right, const std::vector<Values>& results) {
  return results.size() - std::ranges::count(results, right);
}

TEST(Shaken, WarpsTakeTurnsInAnyOrder) {
  const auto body = [](const std::string& barrier) {
    return "setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%c], 7;" + barrier +
           "setp.eq.u32 %p0, %t, 32; @%p0 ld.global.u32 %r0, [%c]; @%p0 st.global.u32 [%a], %r0;";
  };
  EXPECT_GE(count_other_than({7}, results_of(body(""), {.block = {64, 1, 1}}, 1)), kSeeds / 4);
  EXPECT_EQ(count_other_than({7}, results_of(body("bar.sync 0;"), {.block = {64, 1, 1}}, 1)), 0U);
}

TEST(Shaken, AWarpIsPreemptedBetweenALoadAndAStore) {
  const Geometry four{.grid = {4, 1, 1}, .block = {1, 1, 1}};
  EXPECT_GE(
      count_other_than(
          {4}, results_of("ld.global.u32 %r0, [%a]; add.u32 %r0, %r0, 1; st.global.u32 [%a], %r0;",
                          four, 1)),
      kSeeds / 8);
  EXPECT_EQ(count_other_than({4}, results_of("red.global.add.u32 [%a], 1;", four, 1)), 0U);
}

TEST(Shaken, BlocksStartInManyOrdersAndEachRunsOnce) {
  const std::vector<Values> tickets =
      results_of("atom.global.add.u32 %r0, [%c], 1; st.global.u32 [%own], %r0;",
                 {.grid = {7, 1, 1}, .block = {1, 1, 1}, .max_resident_blocks = 4}, 7);
  EXPECT_GE(std::set(tickets.begin(), tickets.end()).size(), kSeeds / 2);
  for (const Values& order : tickets)
    EXPECT_TRUE(std::ranges::is_permutation(order, Values{0, 1, 2, 3, 4, 5, 6}));
}

TEST(Shaken, ABlockIsHeldThroughAnothersLongWork) {
  const std::string body = R"(
    setp.eq.u32 %p0, %blk, 0; mov.u32 %r0, 0; @%p0 bra last;
    work: st.global.u32 [%c], %r0; add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 3000; @%p1 bra work;
    last: st.global.u32 [%c+4], %r0; st.global.u32 [%a], %blk;)";
  EXPECT_GE(count_other_than({1}, results_of(body, {.grid = {2, 1, 1}, .block = {1, 1, 1}}, 1)),
            kSeeds / 8);
}

// With and without looking like a wait, and with more blocks than the GPU has room for.
TEST(Shaken, BlocksMayWaitForEarlierOnes) {
  for (const std::string pause : {"", "bar.sync 0;", "nanosleep.u32 25000;",
                                  "ld.global.u32 %r5, [%c+8]; add.u32 %r6, %r6, %r5;"}) {
    const std::string body = "mov.u32 %r6, 0; wait:" + pause + R"(
      ld.acquire.gpu.global.u32 %r0, [%a]; setp.ne.u32 %p0, %r0, %blk; @%p0 bra wait;
      add.u32 %r0, %r0, %r6; add.u32 %r0, %r0, 1; st.release.gpu.global.u32 [%a], %r0;)";
    EXPECT_EQ(
        count_other_than(
            {5},
            results_of(body, {.grid = {5, 1, 1}, .block = {1, 1, 1}, .max_resident_blocks = 2}, 1)),
        0U)
        << pause;
  }
}

TEST(Shaken, AStoreLandsWithoutAFenceAndItsWarpReadsItBack) {
  const std::string body = R"(
    setp.eq.u32 %p0, %blk, 0; @%p0 bra wait;
    st.global.u32 [%b+4], 1; st.global.u32 [%b+4], 2; st.global.u32 [%b+8], 3;
    ld.global.u32 %r0, [%b+4]; st.global.u32 [%a], %r0; st.relaxed.sys.global.u32 [%b], 1;
    wait: ld.relaxed.sys.global.u32 %r0, [%b]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;)";
  EXPECT_EQ(count_other_than({2}, results_of(body, {.grid = {2, 1, 1}, .block = {1, 1, 1}}, 1)),
            0U);
}

TEST(Shaken, OnlyAFenceKeepsASignalBehindItsData) {
  for (const std::string signal :
       {"st.relaxed.sys.global.u32 [%b], 1;", "red.relaxed.sys.global.add.u32 [%b], 1;"}) {
    for (const std::string fence : {"", "fence.acq_rel.sys;"}) {
      size_t overtaken = 0;
      for (uint64_t seed = 0; seed < kSeeds; ++seed) {
        Gpu gpu;
        const std::span<uint32_t> data = gpu.make(32, Region::kRemote);
        const std::span<uint32_t> flag = gpu.make(1, Region::kRemote);
        bool is_overtaken = false;
        gpu.on_landing = [&](const ptx::Request& request) {
          is_overtaken |= request.target == reinterpret_cast<uint64_t>(flag.data()) && data[0] != 2;
          // The warp's line is never cut.
          EXPECT_EQ(std::ranges::count(data, data[0]), 32);
        };
        const std::string fenced = "st.global.u32 [%own], 1; st.global.u32 [%own], 2;" + fence;
        gpu.run(module_of(fenced + signal), {data.data(), flag.data()}, {.seed = seed});
        EXPECT_EQ(std::ranges::count(data, 2), 32);
        overtaken += is_overtaken ? 1 : 0;
      }
      EXPECT_TRUE(fence.empty() ? overtaken >= kSeeds / 4 : overtaken == 0)
          << signal << fence << overtaken;
    }
  }
}

TEST(Shaken, MoreStoresThanItKeepsAllLandInOrder) {
  Gpu gpu;
  const std::span<uint32_t> data = gpu.make(size_t{64} * 32, Region::kRemote);
  gpu.run(module_of("mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0; "
                    "setp.lt.u32 %p0, %r0, 50; @%p0 bra again;"),
          {data.data()}, {.grid = {64, 1, 1}, .seed = 1});
  EXPECT_EQ(std::ranges::count(data, 50), std::ssize(data));
}

TEST(Shaken, ADeadlockAndAnEndlessWaitAreStillTold) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    Gpu gpu;
    const Geometry two{.block = {64, 1, 1}, .seed = seed};
    const auto stuck = gpu.try_run(module_of("shr.u32 %r0, %t, 5; bar.sync %r0;"), {}, two);
    EXPECT_TRUE(stuck && stuck->kind == ptx::Fault::kDeadlock);
    Gpu other;
    const auto waits = other.try_run(
        module_of(
            "wait: ld.volatile.global.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;"),
        {other.make(1).data()}, two);
    EXPECT_TRUE(waits && waits->sentence.find("spins") != std::string::npos);
  }
}

}  // namespace
}  // namespace uma::test
