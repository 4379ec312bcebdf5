// Accesses that become requests: how they are batched, and what orders them.
#include <gtest/gtest.h>

#include <numeric>

#include "tests/ptx/gpu.h"

namespace uma::test {
namespace {

using ptx::Region;
using ptx::Request;

constexpr std::string_view kCopy = R"(
  sub.u64 %d1, %own, %a; add.u64 %d1, %d1, %b; ld.u32 %r0, [%d1]; st.u32 [%own], %r0;)";

TEST(PtxRemote, AWarpsAdjacentWordsAreOneRequestAndWarpsShareBatches) {
  Gpu gpu;
  const std::span to = gpu.make(size_t{512} * 128);
  const std::span from = gpu.make(to.size(), Region::kRemote);
  std::iota(from.begin(), from.end(), 1);
  gpu.run(module_of(kCopy), {to.data(), from.data()}, {.grid = {512, 1, 1}, .block = {128, 1, 1}});
  EXPECT_TRUE(std::ranges::equal(to, from));
  EXPECT_EQ(gpu.requests.size(), 2048);
  EXPECT_LE(gpu.batches_sent, 16);
}

TEST(PtxRemote, AWarpGoesOnUntilItUsesWhatItLoaded) {
  Gpu gpu;
  const std::span out = gpu.make(32);
  const std::span from = gpu.make(3, Region::kRemote);
  std::iota(from.begin(), from.end(), 1);
  gpu.run(module_of("ld.u32 %r1, [%b]; ld.u32 %r2, [%b+4]; ld.u32 %r3, [%b+8];"
                    "mad.lo.u32 %r0, %r2, %r3, %r1; st.u32 [%own], %r0;"),
          {out.data(), from.data()});
  EXPECT_EQ(out[31], 7);
  EXPECT_EQ(gpu.batches_sent, 1);
}

TEST(PtxRemote, LanesOfOneLoadMayBeNearAndFar) {
  Gpu gpu;
  const std::span out = gpu.make(32);
  const std::span near = gpu.make<int16_t>(2);
  const std::span far = gpu.make<int16_t>(2, Region::kRemote);
  near[1] = -5;
  far[1] = 9;
  gpu.run(module_of("and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; selp.b64 %d1, %b, %c, %p0;"
                    "ld.v2.s16 {%r2, %r0}, [%d1]; st.u32 [%own], %r0;"),
          {out.data(), near.data(), far.data()});
  for (size_t lane = 0; lane < out.size(); ++lane) EXPECT_EQ(out[lane], lane % 2 == 0 ? -5U : 9);
}

TEST(PtxRemote, AReleaseWaitsForTheWritesOfWarpsThatABarrierPutBeforeIt) {
  for (const char* release :
       {"st.release.sys.u32 [%b], 1;", "fence.sc.sys; st.volatile.u32 [%b], 1;",
        "membar.sys; red.add.u32 [%b], 1;"}) {
    Gpu gpu;
    const std::span data = gpu.make(128, Region::kRemote);
    const std::span flag = gpu.make(1);
    gpu.on_landing = [&](const Request&) { EXPECT_EQ(flag[0], 0) << release; };
    gpu.run(
        module_of(std::string("st.u32 [%own], 1; bar.sync 0; setp.ne.u32 %p0, %t, 0; @%p0 exit;") +
                  release),
        {data.data(), flag.data()}, {.block = {128, 1, 1}});
    EXPECT_EQ(flag[0], 1);
    EXPECT_EQ(std::ranges::count(data, 1), 128);
  }
}

TEST(PtxRemote, NothingIsReadBeforeAnAcquireHasItsAnswer) {
  Gpu gpu;
  const std::span out = gpu.make(32);
  const std::span flag = gpu.make(1, Region::kRemote);
  const std::span data = gpu.make(1);
  gpu.on_landing = [&](const Request&) { data[0] = 7; };
  gpu.run(module_of("ld.acquire.sys.u32 %r1, [%b]; ld.u32 %r0, [%c]; st.u32 [%own], %r0;"),
          {out.data(), flag.data(), data.data()});
  EXPECT_EQ(out[0], 7);
}

TEST(PtxRemote, AStoreLeavesWhileItsWarpPolls) {
  Gpu gpu;
  const std::span ping = gpu.make(1, Region::kRemote);
  const std::span pong = gpu.make(1);
  gpu.on_landing = [&](const Request&) { pong[0] = 1; };
  gpu.run(module_of("st.volatile.u32 [%a], 1; wait: ld.volatile.u32 %r0, [%b];"
                    "setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;"),
          {ping.data(), pong.data()});
  EXPECT_EQ(ping[0], 1);
}

TEST(PtxRemote, AtomicsGiveEachThreadItsOwnOldValue) {
  for (const auto kind : {Region::kDirect, Region::kRemote}) {
    // The second has no request of its own.
    for (const char* atomic : {"atom.add.u32 %r0, [%b], 1;", "atom.inc.u32 %r0, [%b], 1000;"}) {
      Gpu gpu;
      const std::span olds = gpu.make(200);
      const std::span counter = gpu.make(1, kind);
      gpu.run(module_of(std::string(atomic) + "st.u32 [%own], %r0;"), {olds.data(), counter.data()},
              {.grid = {2, 1, 1}, .block = {100, 1, 1}});
      std::ranges::sort(olds);
      for (size_t index = 0; index < olds.size(); ++index) ASSERT_EQ(olds[index], index) << atomic;
      EXPECT_EQ(counter[0], 200);
    }
  }
}

TEST(PtxRemote, MultimemLoadsReducesAndStores) {
  Gpu gpu;
  const std::span copies = gpu.make<float>(129, Region::kMulticast);
  std::iota(copies.begin(), copies.end(), 0.0F);
  gpu.run(module_of(R"(
    mad.wide.u32 %d1, %t, 16, %a;
    multimem.ld_reduce.relaxed.sys.global.add.v4.f32 {%r0, %r1, %r2, %r3}, [%d1];
    multimem.st.relaxed.sys.global.v4.f32 [%d1], {%r0, %r1, %r2, %r3};
    multimem.red.release.sys.global.add.f32 [%a+512], 1.0;)"),
          {copies.data()});
  for (size_t index = 0; index < 128; ++index) ASSERT_EQ(copies[index], 2.0F * index);
  EXPECT_EQ(copies[128], 160);
  EXPECT_EQ(gpu.requests[0].bytes, 512);
}

}  // namespace
}  // namespace uma::test
