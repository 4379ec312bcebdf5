// What users are told of bad text, of faults and of waits.
#include <gtest/gtest.h>

#include "base/clock.h"
#include "tests/ptx/gpu.h"

namespace uma::test {
namespace {

using ptx::Fault;

void expect_words(const std::string& sentence, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts)
    EXPECT_NE(sentence.find(part), std::string::npos) << part << " is not in: " << sentence;
}

void expect_refusal(std::string text, std::initializer_list<std::string_view> parts) {
  try {
    Gpu().run(std::move(text), {});
    ADD_FAILURE() << "it ran, without " << *parts.begin();
  } catch (const ptx::Error& error) {
    expect_words(error.what(), parts);
  }
}

void expect_fault(std::string_view body, Fault::Kind kind,
                  std::initializer_list<std::string_view> parts, std::string_view others = "") {
  Gpu gpu;
  const Fault fault =
      gpu.try_run(module_of(body, others), {gpu.make(100).data()},
                  {.grid = {2, 1, 1}, .block = {64, 1, 1}, .max_resident_blocks = 1})
          .value();
  EXPECT_EQ(fault.kind, kind) << fault.sentence;
  expect_words(fault.sentence, parts);
}

TEST(PtxText, IsRefusedWithItsLineAndTheCause) {
  expect_refusal(
      "\n\x7F"
      "ELF",
      {"test.ptx:2:", "\".version\""});
  expect_refusal(module_of("\nadd.u32 %r0, %r1;"), {"test.ptx:3:", "more operands"});
  expect_refusal(module_of("add.u32 %r0, %r1, %r99;"), {"test.ptx:2:", "\"%r99\" is not declared"});
  expect_refusal(module_of("add.u64 %d0, %r1, 1;"),
                 {"\"%r1\" does not have the instruction's type"});
  expect_refusal(module_of("bra nowhere;"), {"test.ptx:2:", "no label \"nowhere\""});
  expect_refusal(module_of("x: x:"), {"defined twice"});
  expect_refusal(module_of("/* ret;"), {"test.ptx:2:", "never closed"});
  expect_refusal(module_of("", ".global .u8 big[99999][99999][99999];"), {"larger than 16 GiB"});
  expect_refusal(module_of(".local .b8 big[1000000];"), {"512 KiB"});
  expect_refusal(module_of(".reg .b32 %x<2000000>, %y<2000000>;"), {"registers"});
  expect_refusal(module_of(std::string(100'000, '{') + std::string(100'000, '}')), {"too deeply"});
}

TEST(PtxText, NamesWhatIsNotImplemented) {
  expect_refusal(module_of("wgmma.fence.sync.aligned;"),
                 {"wgmma.fence.sync.aligned", "not implemented"});
  expect_refusal(module_of("add.shiny.u32 %r0, 1, 1;"), {"add.shiny.u32", "not implemented"});
  expect_refusal(module_of("tex.1d.v4.s32.s32 {%r0,%r1,%r2,%r3}, [%a, {%t}];"), {"textures"});
  expect_fault("call absent;", Fault::kIllegalInstruction, {"\"absent\" is not implemented"},
               ".extern .func absent();");
}

TEST(PtxText, ReadsAsEditorsSaveIt) {
  std::string text = "\xEF\xBB\xBF// caf\xC3\xA9\r\n" + module_of("\tst.u32 [%own], 7; // {\r\n");
  text += std::string(3, '\0');
  Gpu gpu;
  const std::span out = gpu.make(32);
  gpu.run(text, {out.data()});
  EXPECT_EQ(out[31], 7);
}

TEST(PtxFault, NamesTheKernelBlockThreadLineAndAllocation) {
  expect_fault(".loc 1 42 3\n st.u32 [%own], 0;", Fault::kIllegalAddress,
               {"kernel k, block (1,0,0), thread (36,0,0), at /src/main.cu:42", "writing 4 bytes",
                "it is the test's"},
               ".file 1 \"/src/main.cu\"");
  expect_fault("ld.u64 %d0, [%own];", Fault::kMisaligned,
               {"thread (1,0,0), at test.ptx:2", "reading 8 bytes"});
}

TEST(PtxFault, CoversEverySpace) {
  expect_fault(".shared .b32 cells[16]; ld.shared.u32 %r0, [cells+64];", Fault::kIllegalAddress,
               {"offset 64 of shared memory", "64 bytes"});
  expect_fault(".local .b32 cell; st.local.u32 [cell+4096], 0;", Fault::kIllegalAddress,
               {"local memory"});
  expect_fault("cvta.param.u64 %d0, pa; st.u32 [%d0], 0;", Fault::kIllegalAddress,
               {"read-only parameters"});
  expect_fault("ld.u32 %r0, [0];", Fault::kIllegalAddress, {"at 0x0"});
  expect_fault("multimem.st.u32 [%a], 0;", Fault::kIllegalAddress, {"needs a multicast address"});
}

TEST(PtxFault, EndsTrapsBadCallsAndEndlessRecursion) {
  expect_fault("setp.eq.u32 %p0, %t, 33; @%p0 trap;", Fault::kTrap, {"thread (33,0,0)"});
  expect_fault("form: .callprototype _ (); call %a, (), form;", Fault::kIllegalInstruction,
               {"not the address of a device function"});
  expect_fault("call again;", Fault::kStackOverflow, {"nested"}, ".func again() { call again; }");
  expect_fault("bar.sync 16;", Fault::kIllegalInstruction, {"barrier 16"});
}

TEST(PtxFault, BarriersThatCanNeverCompleteAreADeadlock) {
  expect_fault("shr.u32 %r0, %t, 5;\nbar.sync %r0;", Fault::kDeadlock,
               {"warp 0 of block (0,0,0)", "at barrier 0 at test.ptx:3"});
  expect_fault("setp.eq.u32 %p0, %t, 0; @%p0 bar.sync 0;\nbar.warp.sync -1;", Fault::kDeadlock,
               {"whose mask names lanes 0x00000001 too"});
}

TEST(PtxWaits, SayWhereWarpsSpinAndOnWhat) {
  for (const char* address : {"mov.u64 %d1, %a;", "mad.lo.u64 %d1, %d2, 0, %a;"}) {
    expect_fault(std::string("st.u32 [%a], 5; wait: ") + address +
                     "\nld.volatile.u32 %r0, [%d1]; cvt.u64.u32 %d2, %r0; setp.ne.u32 %p0, %r0, 6; "
                     "@%p0 bra wait;",
                 Fault::kCancelled,
                 {"in kernel k: warp 0 of block (0,0,0), like 1 more, spins at test.ptx:3 on 0x",
                  "which holds 5", "1 blocks have no room to start"});
  }
}

// One thread reads the flag, and the block hears of it by a vote or through shared memory.
TEST(PtxWaits, AroundABarrierAreToldAndLetTheGpuSleep) {
  for (const auto kind : {ptx::Region::kDirect, ptx::Region::kRemote}) {
    for (const char* sharing :
         {"setp.ne.u32 %p0, %r0, 0; bar.red.or.pred %p1, 0, %p0;",
          "@%p2 st.shared.u32 [seen], %r0; bar.sync 0; ld.shared.u32 %r1, [seen]; bar.sync 0;"
          "setp.ne.u32 %p1, %r1, 0;"}) {
      Gpu gpu;
      gpu.max_idle_runs = 100;
      const std::string body =
          ".shared .u32 seen; mov.u32 %r0, 0; setp.eq.u32 %p2, %t, 32;\n"
          "wait: @%p2 ld.volatile.u32 %r0, [%a];\n";
      const auto fault =
          gpu.try_run(module_of(body + sharing + "@!%p1 bra wait;"), {gpu.make(1, kind).data()},
                      {.grid = {3, 1, 1}, .block = {96, 1, 1}, .max_resident_blocks = 2});
      ASSERT_TRUE(fault && fault->kind == Fault::kCancelled) << sharing;
      expect_words(fault->sentence, {"in kernel k: warp 1 of block (", "spins at test.ptx:3 on 0x",
                                     "which holds 0\n"});
    }
  }
}

// The flag stays as it is for long enough to be looked at.
TEST(PtxWaits, AreNotLoopsThatWorkBetweenLooksAtAFlag) {
  for (const char* work : {"add.u32 %r1, %r1, 1;", "red.add.u32 [%b], 1;"}) {
    Gpu gpu;
    const std::span flag = gpu.make(1);
    const TimePoint end = Clock::now() + 400ms;
    gpu.after_run = [&] { flag[0] = Clock::now() > end ? 1 : 0; };
    gpu.run(module_of(std::string("mov.u32 %r1, 0; again: ld.volatile.u32 %r0, [%a];") + work +
                      "setp.ne.u32 %p0, %r0, 0; bar.red.or.pred %p1, 0, %p0; @!%p1 bra again;"
                      "st.u32 [%b], %r1;"),
            {flag.data(), gpu.make(1).data()}, {.block = {64, 1, 1}});
    EXPECT_EQ(gpu.idle_runs, 0U) << work;
  }
}

TEST(PtxWaits, AroundABarrierEndWithTheWrite) {
  Gpu gpu;
  const std::span flag = gpu.make(1);
  gpu.after_run = [&] { flag[0] = gpu.idle_runs >= 10 ? 1 : 0; };
  gpu.run(module_of("wait: ld.volatile.u32 %r0, [%a]; setp.ne.u32 %p0, %r0, 0;"
                    "bar.red.or.pred %p1, 0, %p0; @!%p1 bra wait; mov.u32 %r1, 0;"
                    "work: bar.sync 0; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 20000;"
                    "@%p0 bra work;"),
          {flag.data()}, {.block = {64, 1, 1}});
  EXPECT_EQ(gpu.idle_runs, 10U);
}

TEST(PtxWaits, ThatVoteOrHaveATimeoutLetTheGpuSleep) {
  for (const char* test : {"vote.sync.any.pred %p1, %p0, -1;",
                           "@!%p0 bra end; mov.u64 %d0, %clock64; setp.ne.u64 %p1, %d0, 0;"}) {
    Gpu gpu;
    const std::string body = "wait: ld.volatile.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0;";
    const auto fault = gpu.try_run(module_of(body + test + "@%p1 bra wait; end:"),
                                   {gpu.make(1).data()}, {.block = {64, 1, 1}});
    EXPECT_TRUE(fault && fault->kind == Fault::kCancelled) << test;
  }
}

}  // namespace
}  // namespace uma::test
