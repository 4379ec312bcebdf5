// Divergence, calls, and the ways in which threads meet.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "tests/ptx/gpu.h"

namespace uma::test {
namespace {

using namespace std::string_view_literals;

// The body leaves each thread's result in %r0. %b points to 64 words of zeros.
template <class Expected>
void expect_each(std::string_view body, Expected expected, const Geometry& geometry = {},
                 std::string_view others = "") {
  Gpu gpu;
  const std::span out = gpu.make(size_t{geometry.grid[0]} * geometry.block[0]);
  gpu.run(module_of(std::string(body) + " st.global.u32 [%own], %r0;", others),
          {out.data(), gpu.make(64).data()}, geometry);
  for (uint32_t thread = 0; thread < out.size(); ++thread)
    ASSERT_EQ(out[thread], static_cast<uint32_t>(expected(thread))) << "thread " << thread;
}

TEST(PtxControl, NumbersThreadsInThreeDimensions) {
  Gpu gpu;
  const std::span out = gpu.make(size_t{2} * 3 * 2 * 5 * 3 * 7);
  gpu.run(module_of(R"(
    mov.u32 %r1, %ctaid.z; mov.u32 %r2, %ctaid.y; mad.lo.u32 %r0, %r1, 3, %r2;
    mad.lo.u32 %r0, %r0, 2, %blk;
    mov.u32 %r1, %tid.z; mad.lo.u32 %r0, %r0, 7, %r1; mov.u32 %r1, %tid.y;
    mad.lo.u32 %r0, %r0, 3, %r1; mad.lo.u32 %r0, %r0, 5, %t;
    mad.wide.u32 %d0, %r0, 4, %a; mov.u32 %r1, %laneid; add.u32 %r1, %r1, 1;
    red.global.add.u32 [%d0], %r1;)"),
          {out.data()}, {.grid = {2, 3, 2}, .block = {5, 3, 7}});
  for (size_t index = 0; index < out.size(); ++index) ASSERT_EQ(out[index], index % 105 % 32 + 1);
}

TEST(PtxControl, AnIndexedAccessUsesTheIndexAsItWasAndWithItsSign) {
  for (const auto kind : {ptx::Region::kDirect, ptx::Region::kRemote}) {
    for (const auto& [code, shift] :
         {std::pair("", 0), {"add.u32 %r1, %r1, 1;", 0}, {"add.u64 %d2, %d2, 8;", 2}}) {
      Gpu gpu;
      const std::span out = gpu.make(192);
      const std::span in = gpu.make(200, kind);
      std::iota(in.begin(), in.end(), 0);
      gpu.run(module_of(fmt::format(
                  "mad.lo.u32 %r1, %blk, 48, %t; sub.u32 %r1, %r1, 70; mul.wide.s32 %d1, %r1, 4;"
                  "add.u64 %d2, %b, %d1; {} ld.u32 %r0, [%d2+4]; st.u32 [%own], %r0;",
                  code)),
              {out.data(), &in[70]}, {.grid = {4, 1, 1}, .block = {48, 1, 1}});
      for (uint32_t index = 0; index < out.size(); ++index)
        ASSERT_EQ(out[index], index + 1 + shift) << code;
    }
  }
}

TEST(PtxControl, LanesLeaveALoopAtDifferentTimesAndComeTogether) {
  expect_each(R"(
    mov.u32 %r1, 0; mov.u32 %r2, 0; bra test;
    after: activemask.b32 %r3; popc.b32 %r3, %r3; add.u32 %r0, %r1, %r3; bra end;
    body: add.u32 %r2, %r2, 1; add.u32 %r1, %r1, %r2;
    test: setp.lt.u32 %p0, %r2, %t; @%p0 bra body; bra after;
    end:)",
              [](uint32_t t) { return t * (t + 1) / 2 + 32; }, {.block = {64, 1, 1}});
}

TEST(PtxControl, LanesOfOneWarpShareALock) {
  Gpu gpu;
  const std::span words = gpu.make(2);
  gpu.run(module_of(R"(
    lock: atom.acquire.gpu.cas.b32 %r0, [%a], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra lock;
    ld.u32 %r1, [%a+4]; add.u32 %r1, %r1, 1; st.u32 [%a+4], %r1;
    st.release.gpu.u32 [%a], 0;)"),
          {words.data()}, {.grid = {3, 1, 1}, .block = {70, 1, 1}});
  EXPECT_EQ(words[1], 210);
}

TEST(PtxControl, AnEarlierBlockMayWaitForALaterOne) {
  expect_each(R"(
    xor.b32 %r1, %blk, 15;
    wait: ld.volatile.u32 %r0, [%b]; setp.lt.u32 %p0, %r0, %r1; @%p0 bra wait;
    bar.sync 0; setp.eq.u32 %p0, %t, 0; @%p0 red.add.u32 [%b], 1;)",
              [](uint32_t t) { return 15 - t / 32; }, {.grid = {16, 1, 1}});
}

TEST(PtxControl, ABlockOfOneWorkersShareStartsThoughAnotherHasFilledTheGpu) {
  Gpu gpu;
  const std::span flags = gpu.make(2);
  gpu.run(module_of(R"(
    setp.eq.u32 %p0, %blk, 7; @%p0 st.volatile.u32 [%a], 1; @%p0 exit;
    setp.ne.u32 %p0, %blk, 0; @%p0 bra wait; mov.u32 %r1, 0;
    work: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 1000000; @%p0 bra work;
    wait: ld.volatile.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;
    red.add.u32 [%a+4], 1;)"),
          {flags.data()},
          {.grid = {2048, 1, 1}, .block = {1, 1, 1}, .max_resident_blocks = 16, .workers = 2});
  EXPECT_EQ(flags[1], 2047);
}

TEST(PtxControl, ALaneRunsThoughTwoEarlierOnesWait) {
  for (const std::string noise : {"", "st.u32 [%b], 1;", "nanosleep.u32 30000;"}) {
    for (const auto kind : {ptx::Region::kDirect, ptx::Region::kRemote}) {
      const auto wait_of = [&](int lane) {
        return fmt::format(
            "setp.ne.u32 %p0, %t, {0}; @%p0 bra after{0}; wait{0}: {1} ld.volatile.u32 %r0, [%a];"
            "setp.eq.u32 %p0, %r0, 0; @%p0 bra wait{0}; after{0}:",
            lane, noise);
      };
      Gpu gpu;
      const std::span flag = gpu.make(1, kind);
      gpu.run(
          module_of(wait_of(0) + wait_of(1) + noise + "st.volatile.u32 [%a], 1; bar.warp.sync 7;"),
          {flag.data(), gpu.make(1).data()}, {.block = {3, 1, 1}});
      EXPECT_EQ(flag[0], 1);
    }
  }
}

TEST(PtxControl, AWarpThatPollsManyWordsSeesAnyOneChange) {
  for (const int lane : {0, 31}) {
    Gpu gpu;
    const std::span flags = gpu.make<uint8_t>(32);
    gpu.run(module_of(fmt::format(R"(
      setp.lt.u32 %p0, %t, 32; @%p0 bra watch; mov.u32 %r1, 0;
      work: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 5000; @%p0 bra work;
      st.volatile.u8 [%a+{}], 1; exit;
      watch: mad.wide.u32 %d1, %t, 1, %a;
      wait: ld.volatile.u8 %r0, [%d1]; setp.ne.u32 %p1, %r0, 0; vote.sync.any.pred %p2, %p1, -1;
      @!%p2 bra wait; st.u8 [%d1], 2;)",
                                  lane)),
            {flags.data()}, {.block = {33, 1, 1}});
    EXPECT_EQ(std::ranges::count(flags, 2), 32);
  }
}

TEST(PtxControl, AWaitWithTwoBranchesBackGivesWay) {
  expect_each(R"(
    setp.ge.u32 %p0, %t, 31; @%p0 bra set; setp.lt.u32 %p1, %t, 9;
    wait: ld.volatile.u32 %r0, [%b]; setp.ne.u32 %p2, %r0, 0; @%p2 bra end;
    @%p1 bra wait; nanosleep.u32 20; bra wait;
    end: st.u32 [%own], %r0; exit;
    set: mov.u32 %r0, 0; work: add.u32 %r0, %r0, 1; setp.lt.u32 %p3, %r0, 1000; @%p3 bra work;
    st.volatile.u32 [%b], %r0;)",
              [](uint32_t) { return 1000; }, {.block = {64, 1, 1}});
}

TEST(PtxControl, AWaitOutlastsTheStackThatItsWarpReadBefore) {
  expect_each(R"(
    .local .b32 cells[20000]; setp.ge.u32 %p0, %t, 32; @%p0 bra set;
    cvta.local.u64 %d1, cells; ld.volatile.u32 %r1, [%d1]; alloca.u64 %d2, 200000;
    wait: ld.volatile.u32 %r0, [%b]; setp.eq.u32 %p2, %r0, 0; @%p2 bra wait; bra end;
    set: mov.u32 %r0, 0; work: add.u32 %r0, %r0, 1; setp.lt.u32 %p3, %r0, 9000; @%p3 bra work;
    st.volatile.u32 [%b], %r0;
    end:)",
              [](uint32_t) { return 9000; }, {.block = {64, 1, 1}});
}

TEST(PtxControl, ABoundedLoopThatChecksAFlagIsNeverPutToSleep) {
  Gpu gpu;
  const std::span words = gpu.make(2);
  gpu.run(module_of(R"(
    mov.u32 %r1, 0;
    work: ld.volatile.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0;
    add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 10000; and.pred %p2, %p0, %p1; @%p2 bra work;
    st.u32 [%a+4], %r1;)"),
          {words.data()});
  EXPECT_EQ(words[1], 10'000);
  EXPECT_EQ(gpu.idle_runs, 0);
}

TEST(PtxControl, GroupsThatAnExitFreesTogetherKeepTheirOwnInstructions) {
  expect_each(R"(
    and.b32 %r1, %t, 8; setp.ne.u32 %p0, %r1, 0; @%p0 bra late;
    setp.lt.u32 %p1, %t, 16; @!%p1 bra votes;
    shfl.sync.idx.b32 %r0, %t, 3, 31, 0xFFFF; bra keep;
    votes: vote.sync.ballot.b32 %r0, !%p1, 0xFFFF0000;
    keep: st.u32 [%own], %r0;
    late: exit;)",
              [](uint32_t t) { return (t & 8) != 0 ? 0
                                      : t < 16     ? 3
                                                   : 0xFF'0000; });
}

TEST(PtxControl, BulkCopiesRunOverAdjacentMappings) {
  for (const auto kind : {ptx::Region::kDirect, ptx::Region::kRemote}) {
    Gpu gpu;
    const std::span to = gpu.make(16, kind);
    const std::span from = gpu.make(16, kind);
    std::iota(from.begin(), from.end(), 1);
    gpu.split_at(&to[4]);
    gpu.split_at(&from[8]);
    gpu.run(module_of(R"(
      .shared .align 16 .b32 tile[16]; .shared .align 8 .b64 full;
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%b], 64, [full];
      cp.async.bulk.global.shared::cta.bulk_group [%a], [tile], 64;
      cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%a], [tile], 64;)"),
            {to.data(), from.data()}, {.block = {1, 1, 1}});
    for (size_t index = 0; index < to.size(); ++index) EXPECT_EQ(to[index], 2 * from[index]);
  }
}

TEST(PtxControl, AShuffleWaitsForItsWholeMask) {
  expect_each(R"(
    and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra even;
    add.u32 %r2, %t, 100; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; bra end;
    even: add.u32 %r3, %t, 200; shfl.sync.bfly.b32 %r0, %r3, 1, 31, -1;
    end:)",
              [](uint32_t t) { return (t ^ 1) + (t % 2 == 0 ? 100 : 200); });
}

TEST(PtxControl, ShufflesKeepToTheirSegments) {
  expect_each("shfl.sync.up.b32 %r0|%p0, %t, 3, 0x1800, -1; @!%p0 add.u32 %r0, %r0, 50;",
              [](uint32_t t) { return t % 8 < 3 ? t + 50 : t - 3; });
  expect_each("shfl.sync.down.b32 %r0, %t, 3, 0x101F, -1;",
              [](uint32_t t) { return t % 16 < 13 ? t + 3 : t; });
  expect_each("shfl.sync.idx.b32 %r0, %t, 9, 0x181F, -1;",
              [](uint32_t t) { return t / 8 * 8 + 1; });
}

TEST(PtxControl, VotesMatchesAndReductionsCoverTheirMasks) {
  const std::string halves = "setp.lt.u32 %p1, %t, 16; selp.b32 %r1, 0xFFFF, 0xFFFF0000, %p1;";
  expect_each(
      halves + "and.b32 %r2, %t, 1; setp.ne.u32 %p0, %r2, 0; vote.sync.ballot.b32 %r0, %p0, %r1;",
      [](uint32_t t) { return t < 16 ? 0xAAAA : 0xAAAA'0000; });
  expect_each(
      halves + "setp.eq.u32 %p0, %t, 3; vote.sync.any.pred %p2, %p0, %r1; selp.u32 %r0, 1, 0, %p2;",
      [](uint32_t t) { return t < 16; });
  expect_each("shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1;",
              [](uint32_t t) { return 0xFU << (t / 4 * 4); });
  expect_each(halves + "redux.sync.add.u32 %r0, %t, %r1;",
              [](uint32_t t) { return t < 16 ? 120 : 376; });
  expect_each("neg.s32 %r1, %t; redux.sync.min.s32 %r0, %r1, -1;", [](uint32_t) { return -31; });
  expect_each("elect.sync _|%p0, -1; selp.u32 %r0, 1, 0, %p0;", [](uint32_t t) { return t == 0; });
}

TEST(PtxControl, BarriersOrderSharedMemoryAndSkipThreadsThatEnded) {
  expect_each(R"(
    .shared .align 4 .b32 cells[100];
    setp.ge.u32 %p0, %t, 100; @%p0 exit;
    mov.u32 %r1, cells; mad.lo.u32 %r2, %t, 4, %r1; add.u32 %r3, %t, %blk; st.shared.u32 [%r2], %r3;
    setp.lt.u32 %p1, %t, 40; bar.red.popc.u32 %r4, 0, %p1;
    mad.lo.u32 %r2, %t, -4, %r1; ld.shared.u32 %r0, [%r2+396]; add.u32 %r0, %r0, %r4;)",
              [](uint32_t t) { return t % 160 < 100 ? 139 - t % 160 + t / 160 : 0; },
              {.grid = {3, 1, 1}, .block = {160, 1, 1}});
}

TEST(PtxControl, NamedBarriersPairAProducerWithAConsumer) {
  expect_each(R"(
    .shared .align 4 .b32 cell;
    mov.u32 %r0, 0; mov.u32 %r1, 1; setp.ge.u32 %p0, %t, 64; @%p0 bra end;
    setp.ge.u32 %p0, %t, 32;
    round: @%p0 bra produce;
    bar.sync 1, 64; ld.shared.u32 %r2, [cell]; add.u32 %r0, %r0, %r2; bar.arrive 2, 64; bra next;
    produce: st.shared.u32 [cell], %r1; bar.arrive 1, 64; bar.sync 2, 64;
    next: add.u32 %r1, %r1, 1; setp.le.u32 %p1, %r1, 10; @%p1 bra round;
    end:)",
              [](uint32_t t) { return t < 32 ? 55 : 0; }, {.block = {96, 1, 1}});
}

TEST(PtxControl, BlocksOfAClusterReadEachOthersSharedMemory) {
  expect_each(
      R"(
    mov.u64 %d1, cell; st.shared.u32 [%d1], %blk;
    barrier.cluster.arrive; barrier.cluster.wait;
    mov.u32 %r1, %cluster_ctarank; xor.b32 %r1, %r1, 3;
    cvta.shared.u64 %d1, %d1; mapa.u64 %d2, %d1, %r1; ld.u32 %r0, [%d2];
    barrier.cluster.arrive; barrier.cluster.wait;)",
      [](uint32_t t) { return (t / 32) ^ 3; },
      {.grid = {8, 1, 1}, .cluster = {4, 1, 1}, .dynamic_shared_bytes = 4},
      ".extern .shared .align 4 .b8 cell[];");
}

TEST(PtxControl, AnMbarrierWaitsForArrivalsAndBulkCopies) {
  for (const auto kind : {ptx::Region::kDirect, ptx::Region::kRemote}) {
    Gpu gpu;
    const std::span out = gpu.make(64);
    const std::span in = gpu.make(64, kind);
    std::iota(in.begin(), in.end(), 7);
    gpu.run(module_of(R"(
      .shared .align 16 .b32 tile[64]; .shared .align 8 .b64 full;
      setp.eq.u32 %p0, %t, 63; @%p0 mbarrier.init.shared.b64 [full], 1; bar.sync 0;
      @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [full], 256;
      @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%b], 256, [full];
      wait: mbarrier.try_wait.parity.shared.b64 %p1, [full], 0; @!%p1 bra wait;
      mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1; ld.shared.u32 %r0, [%r1]; st.u32 [%own], %r0;)"),
            {out.data(), in.data()}, {.block = {64, 1, 1}});
    EXPECT_TRUE(std::ranges::equal(out, in));
  }
}

TEST(PtxControl, ASmallAsynchronousCopyFillsUpWithZeros) {
  expect_each(R"(
    .shared .align 16 .b32 tile[4];
    st.global.v4.u32 [%b], {1, 2, 3, 4}; st.shared.v4.u32 [tile], {9, 9, 9, 9};
    cp.async.ca.shared.global [tile], [%b], 16, 8; cp.async.commit_group; cp.async.wait_group 0;
    mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1; ld.shared.u32 %r0, [%r1];)",
              [](uint32_t t) { return t < 2 ? t + 1 : 0; }, {.block = {4, 1, 1}});
}

constexpr std::string_view kFunctions = R"(
  .func (.param .b32 out) triangle(.param .b32 in) {
    .reg .b32 n, sum; .reg .pred done; .local .b32 kept;
    ld.param.b32 n, [in]; st.local.b32 [kept], n; mov.b32 sum, 0; setp.eq.u32 done, n, 0;
    @done bra end;
    { .param .b32 x; .param .b32 y; sub.u32 n, n, 1; st.param.b32 [x], n;
      call (y), triangle, (x); ld.param.b32 sum, [y]; }
    end: ld.local.b32 n, [kept]; add.u32 sum, sum, n; st.param.b32 [out], sum; ret; }
  .func (.param .b32 out) square(.param .b32 in) {
    .reg .b32 n; ld.param.b32 n, [in]; mul.lo.u32 n, n, n; st.param.b32 [out], n; ret; }
  .const .u64 table[2] = {triangle, square};)";

TEST(PtxControl, CallsRecurseAndGoThroughPointers) {
  expect_each(
      R"(
    and.b32 %r1, %t, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r1, 8, %d1; ld.const.u64 %d2, [%d1];
    { .param .b32 x; .param .b32 y; st.param.b32 [x], %t;
      form: .callprototype (.param .b32 _) _ (.param .b32 _);
      call (y), %d2, (x), form; ld.param.b32 %r0, [y]; })",
      [](uint32_t t) { return t % 2 == 0 ? t * (t + 1) / 2 : t * t; }, {.block = {70, 1, 1}},
      kFunctions);
}

TEST(PtxControl, ModulesResolveEachOthersSymbols) {
  Gpu gpu;
  gpu.load(
      ".version 8.8 .target sm_90 .visible .global .u32 base[2] = {5, 6};"
      ".visible .func put(.param .b64 to, .param .b32 what) { .reg .b64 p; .reg .b32 v;"
      "ld.param.b64 p, [to]; ld.param.b32 v, [what]; st.u32 [p], v; }");
  const std::span out = gpu.make(1);
  gpu.run(module_of(
              "ld.global.u32 %r0, [base+4]; .param .b64 x; .param .b32 y;"
              "st.param.b64 [x], %a; st.param.b32 [y], %r0; call put, (x, y);",
              ".extern .global .u32 base[2]; .extern .func put(.param .b64 to, .param .b32 what);"),
          {out.data()});
  EXPECT_EQ(out[0], 6);
}

TEST(PtxControl, ABranchTableSendsEachLaneItsOwnWay) {
  expect_each(R"(
    rem.u32 %r1, %t, 3; ways: .branchtargets zero, one, two; brx.idx %r1, ways;
    two: mov.u32 %r0, 30; bra end; one: mov.u32 %r0, 20; bra end; zero: mov.u32 %r0, 10;
    end:)",
              [](uint32_t t) { return 10 + t % 3 * 10; });
}

TEST(PtxControl, AWaitForTheClockEnds) {
  expect_each(R"(
    mov.u64 %d1, %globaltimer; nanosleep.u32 100000; mov.u64 %d2, %globaltimer; sub.u64 %d2, %d2, %d1;
    setp.ge.u64 %p0, %d2, 100000; selp.u32 %r0, 1, 0, %p0; mov.u64 %d1, %clock64;
    wait: mov.u64 %d2, %clock64; sub.u64 %d2, %d2, %d1; setp.lt.u64 %p0, %d2, 50000; @%p0 bra wait;)",
              [](uint32_t) { return 1; });
}

TEST(PtxControl, PrintsAsPrintfDoes) {
  Gpu gpu;
  const std::string_view format = "%3d|%-4s|%.2f|%llx|%%\n\0ab"sv;
  const std::span text = gpu.make<char>(format.size() + 1);
  std::ranges::copy(format, text.begin());
  testing::internal::CaptureStdout();
  gpu.run(module_of(R"(
    .local .align 8 .b8 list[32]; st.local.u32 [list], %t; add.u64 %d1, %a, 23;
    st.local.u64 [list+8], %d1; st.local.f64 [list+16], 1.5; st.local.u64 [list+24], 0x100000000;
    .param .b64 x; .param .b64 y; .param .b32 z; cvta.local.u64 %d2, list;
    st.param.b64 [x], %a; st.param.b64 [y], %d2; call (z), vprintf, (x, y);)",
                    ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 v);"),
          {text.data()}, {.block = {2, 1, 1}});
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "  0|ab  |1.50|100000000|%\n  1|ab  |1.50|100000000|%\n");
}

}  // namespace
}  // namespace uma::test
