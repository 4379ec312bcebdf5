// Managed memory while programs end or stop, and nodes and switches are killed.
#include <csignal>
#include <future>
#include <thread>

#include "tests/chaos/support.h"
#include "tests/faults/switch_deaths.h"
#include "tests/managed/stopped.h"

namespace uma::test {
namespace {

TEST(ManagedFaults, AProgramThatEndsLosesNothingAndOnlyBlocksWithNoOtherCopyDieWithItsNode) {
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  const Allocation<uint64_t> words(2, 10 * kBlockWords, UMA_MANAGED);
  const auto block = [&](size_t index) -> uint64_t& { return words[2 * index * kBlockWords]; };
  block(0) = 1;
  ASSERT_TRUE(in_other_program(fabric, 1, [&] {
    store(block(0), 2);
    store(block(1), 3);
    EXPECT_EQ(load(block(2)), 0U);
  }));
  EXPECT_EQ(load(block(1)), 3U);

  fabric.kill("node-1");
  const char* cause = "its only copy was lost with node 1";
  EXPECT_TRUE(refused(attempt([&] { load(block(0)); }), UMA_ERROR_POISONED, cause));
  EXPECT_TRUE(refused(add_one(&block(0)), UMA_ERROR_POISONED, cause));
  EXPECT_TRUE(refused(uma_prefetch(&block(0), 1, 0), UMA_ERROR_POISONED, cause));
  EXPECT_TRUE(page(&block(0)).tier == UMA_TIER_LOST && page(&block(0)).node == 1);
  EXPECT_EQ(++block(1), 4U);
  EXPECT_EQ(load(block(2)), 0U);

  fabric.repair();
  EXPECT_TRUE(in_other_program(fabric, 1, [&] {
    EXPECT_EQ(attempt([&] { load(block(0)); }), UMA_ERROR_POISONED);
    EXPECT_EQ(++block(1), 5U);
  }));
  EXPECT_EQ(fabric.status()["nodes"][2]["managed"]["poisoned_blocks"], 1);
}

TEST(ManagedFaults, CopiesStopWorkingWhenTheHomeOrTheOwnNodeDies) {
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  const Allocation<uint64_t> doomed(1, 1, UMA_MANAGED);
  const Allocation<uint64_t> other(2, 1, UMA_MANAGED);
  doomed[0] = other[0] = 1;
  const auto fails = [](const uint64_t& word, uma_status status) {
    return eventually([&] { return attempt([&] { EXPECT_EQ(load(word), 1U); }) == status; });
  };
  fabric.kill("node-1");
  EXPECT_TRUE(fails(doomed[0], UMA_ERROR_NODE_LOST));
  EXPECT_EQ(used_bytes(fabric, 0), 4096U);
  fabric.kill("node-0");
  EXPECT_TRUE(fails(other[0], UMA_ERROR_NO_FABRIC));
}

TEST(ManagedFaults, AProgramWhoseNodeFreezesStopsReadingItsCopies) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1, UMA_MANAGED);
  word[0] = 1;
  const pid_t node = fabric.pid("node-0");
  kill(node, SIGSTOP);
  EXPECT_TRUE(eventually([&] { return attempt([&] { load(word[0]); }) == UMA_ERROR_NO_FABRIC; }));
  kill(node, SIGCONT);
}

TEST(ManagedFaults, BlocksOnAPoolThatDiesArePoisoned) {
  const Fabric fabric({"--nodes", "1", "--pool", "2MiB"});
  const Attached attached(fabric);
  const Allocation<uint64_t> words(0, 2 * kBlockWords, UMA_MANAGED);
  write_pattern(words.data(), 2);
  check(uma_prefetch(&words[kBlockWords], 1, UMA_POOL_DEVICE(1)));
  fabric.kill("node-1");
  EXPECT_TRUE(refused(add_one(&words[kBlockWords]), UMA_ERROR_POISONED, "lost with node 1"));
  EXPECT_TRUE(has_pattern(words.data(), 1));
}

TEST(ManagedFaults, SwitchesMayDieWhileBlocksMove) {
  const Fabric fabric({"--nodes", "3", "--medium", "tcp", "--planes", "2", "--peer-timeout", "60"});
  const Attached attached(fabric);
  constexpr size_t kBlocks = 24;
  const Allocation<uint64_t> words(1, kBlocks * kBlockWords, UMA_MANAGED);
  std::atomic<uint64_t> laps{0};
  std::jthread mover([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++laps) {
      write_pattern(words.data(), kBlocks, laps);
      ASSERT_EQ(uma_prefetch(words.data(), kBlocks * kBlock, 2), UMA_OK) << uma_last_error();
      ASSERT_TRUE(has_pattern(words.data(), kBlocks, laps));
    }
  });
  kill_switches_under_load(fabric, laps, 2);
}

TEST(ManagedFaults, WithoutASwitchAFaultTimesOutAndTheBlockIsThereLater) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "2"});
  const Attached attached(fabric);
  // The requester is cut off from the home of one, and the home from the holder of the other.
  const std::array words = {Allocation<uint64_t>(1, 1, UMA_MANAGED),
                            Allocation<uint64_t>(0, 1, UMA_MANAGED)};
  for (const auto& word : words) {
    word[0] = 7;
    check(uma_prefetch(word.data(), 1, 2));
  }
  fabric.kill("switch-0");
  const auto times_out = [](const uint64_t* word) {
    return refused(attempt([&] { load(*word); }), UMA_ERROR_TIMEOUT, "has not answered");
  };
  auto first = std::async(std::launch::async, times_out, words[0].data());
  EXPECT_TRUE(times_out(words[1].data()));
  EXPECT_TRUE(first.get());
  fabric.repair();
  for (const auto& word : words) {
    EXPECT_TRUE(
        eventually([&] { return attempt([&] { EXPECT_EQ(load(word[0]), 7U); }) == UMA_OK; }));
  }
}

TEST(ManagedFaults, APrefetchOrADrainTimesOutWhenAThirdNodeIsCutOff) {
  const Fabric fabric({"--nodes", "3", "--pool", "2MiB", "--peer-timeout", "2"});
  const Attached attached(fabric);
  constexpr int kPool = UMA_POOL_DEVICE(3);
  // Node 1 holds the block of one, and is the home of the other.
  const Allocation<uint64_t> held(0, kBlockWords, UMA_MANAGED);
  const Allocation<uint64_t> homed(1, kBlockWords, UMA_MANAGED);
  write_pattern(held.data(), 1);
  write_pattern(homed.data(), 1);
  check(uma_prefetch(held.data(), 1, 1));
  check(uma_prefetch(homed.data(), 1, kPool));

  ASSERT_TRUE(chaos(fabric, "black-hole node-1 --for 100s --detach").ok());
  const char* cause = "has not answered";
  auto prefetch = std::async(std::launch::async, [&] {
    return refused(uma_prefetch(held.data(), 1, 2), UMA_ERROR_TIMEOUT, cause);
  });
  EXPECT_TRUE(refused(uma_pool_drain(kPool), UMA_ERROR_TIMEOUT, cause));
  EXPECT_TRUE(run_uma({"pool", "drain", "3"}, fabric.environment()).ended(1, cause));
  EXPECT_TRUE(prefetch.get());
  EXPECT_EQ(fabric.status()["nodes"][3]["managed"]["drained"], false);

  ASSERT_TRUE(chaos(fabric, "heal").ok());
  EXPECT_TRUE(eventually([&] { return uma_pool_drain(kPool) == UMA_OK; }));
  EXPECT_TRUE(eventually([&] { return uma_prefetch(held.data(), 1, 2) == UMA_OK; }));
  EXPECT_TRUE(eventually([&] { return uma_prefetch(homed.data(), 1, 0) == UMA_OK; }));
  EXPECT_TRUE(has_pattern(held.data(), 1));
  EXPECT_TRUE(has_pattern(homed.data(), 1));
}

TEST(ManagedFaults, ADrainThatTimesOutLeavesADrainedPoolClosed) {
  const Fabric fabric({"--nodes", "3", "--pool", "2MiB", "--peer-timeout", "2"});
  const Attached attached(fabric);
  constexpr int kPool = UMA_POOL_DEVICE(3);
  const Allocation<uint64_t> homed(1, kBlockWords, UMA_MANAGED);
  write_pattern(homed.data(), 1);
  check(uma_prefetch(homed.data(), 1, kPool));
  ASSERT_TRUE(run_uma({"pool", "drain", "3"}, fabric.environment()).ok());

  ASSERT_TRUE(chaos(fabric, "black-hole node-1 --for 100s --detach").ok());
  EXPECT_TRUE(refused(uma_pool_drain(kPool), UMA_ERROR_TIMEOUT, "has not answered"));
  EXPECT_FALSE(run_uma({"pool", "drain", "3"}, fabric.environment()).ok());
  EXPECT_EQ(fabric.status()["nodes"][3]["managed"]["drained"], true);
  EXPECT_TRUE(refused(uma_pool_resume(kPool), UMA_ERROR_ACCESS_DENIED, "uma pool resume"));
}

TEST(ManagedFaults, AStoppedProgramIsNamedAndHoldsUpOnlyItsOwnBlocks) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> words(0, 8 * kBlockWords, UMA_MANAGED);
  uint64_t& other = words[5 * kBlockWords];
  ASSERT_TRUE(in_other_program(fabric, 1, [&] { other = 2; }));
  std::optional<StoppedWriter> stopped(std::in_place, fabric, 1, words[0]);

  const std::string name =
      "(pid " + std::to_string(stopped->pid) + ") on node 1 does not give it up";
  testing::internal::CaptureStderr();
  auto waiting = std::async(std::launch::async, [&] { return load(words[0]); });
  EXPECT_TRUE(eventually([&] { return fabric.log("node-0").find(name) != std::string::npos; }));
  EXPECT_EQ(load(other), 2U);
  stopped.reset();
  EXPECT_EQ(waiting.get(), 1U);
  EXPECT_NE(testing::internal::GetCapturedStderr().find(name), std::string::npos);
}

}  // namespace
}  // namespace uma::test
