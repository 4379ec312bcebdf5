// Oversubscription on a standing fabric: the order of the tiers, full ones, and draining a pool.
#include <random>
#include <thread>

#include "tests/managed/stopped.h"

namespace uma::test {
namespace {

// Of 2 MiB.
constexpr size_t kTier = 32;
constexpr int kPool = UMA_POOL_DEVICE(2);

Words tiers(const Words& more) {
  Words options = {"--nodes", "2", "--hbm", "2MiB", "--host-memory", "2MiB"};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

std::map<uma_tier, size_t> census(const Allocation<uint64_t>& words) {
  std::map<uma_tier, size_t> counts;
  for (size_t i = 0; i < words.size(); i += kBlockWords) ++counts[page(&words[i]).tier];
  return counts;
}

// Writes until there is no room, and returns how many blocks fit.
size_t fill(const Allocation<uint64_t>& words) {
  std::vector<uint64_t> block(kBlockWords);
  for (size_t i = 0;; ++i) {
    write_pattern(block.data(), 1, 1 + i * kBlockWords);
    if (uma_copy(&words[i * kBlockWords], block.data(), kBlock) != UMA_OK) return i;
  }
}

TEST(Tiers, NoMemoryIsTakenUntilATouchAndAFreeReturnsIt) {
  const Fabric fabric(tiers({}));
  const Attached attached(fabric);
  Allocation<uint64_t> words(1, size_t{100} << 27, UMA_MANAGED);
  EXPECT_EQ(used_bytes(fabric, 0) + used_bytes(fabric, 1), 0U);
  words[words.size() - 1] = 1;
  EXPECT_EQ(used_bytes(fabric, 0), kBlock);
  words.reset();
  EXPECT_TRUE(eventually([&] { return used_bytes(fabric, 0) == 0; }));
}

TEST(Tiers, TheLeastRecentlyFaultedGoToHostMemoryThenAPoolThenTheSpillFile) {
  const Fabric fabric(tiers({"--pool", "2MiB", "--spill", "8MiB"}));
  const Attached attached(fabric);
  const Allocation<uint64_t> words(0, 4 * kTier * kBlockWords, UMA_MANAGED);
  // Downward, so that nothing is read ahead.
  for (size_t block = 4 * kTier; block-- > 0;) {
    write_pattern(&words[block * kBlockWords], 1, 1 + block * kBlockWords);
  }
  constexpr std::array kOrder = {UMA_TIER_HBM, UMA_TIER_SPILL, UMA_TIER_POOL, UMA_TIER_HOST};
  for (size_t block = 0; block < 4 * kTier; ++block) {
    ASSERT_EQ(page(&words[block * kBlockWords]).tier, kOrder[block / kTier]) << block;
  }
  EXPECT_TRUE(has_pattern(words.data(), 4 * kTier));
  EXPECT_TRUE(
      in_other_program(fabric, 1, [&] { EXPECT_TRUE(has_pattern(words.data(), 4 * kTier)); }));
  EXPECT_EQ(used_bytes(fabric, 0), kTier * kBlock);
}

TEST(Tiers, WhenAllAreFullAFirstTouchFailsAndNothingIsLost) {
  const Fabric fabric(tiers({"--pool", "2MiB", "--spill", "2MiB"}));
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, 5 * kTier * kBlockWords, UMA_MANAGED);
  ASSERT_EQ(fill(words), 4 * kTier);
  EXPECT_TRUE(refused(attempt([&] { store(words[words.size() - 1], 1); }), UMA_ERROR_OUT_OF_MEMORY,
                      "its spill file is full; pool 2 is full"));
  EXPECT_EQ(load(words[words.size() - 1]), 0U);
  EXPECT_TRUE(has_pattern(words.data(), 4 * kTier));
  write_pattern(words.data(), 4 * kTier, 77);
  EXPECT_TRUE(has_pattern(words.data(), 4 * kTier, 77));
}

TEST(Tiers, ADiskThatCannotBeWrittenIsAnErrorWithNothingLost) {
  const Scratch scratch;
  const Fabric fabric(tiers({"--spill", "1GiB", "--spill-folder", scratch.file("none")}));
  const Attached attached(fabric);
  const Allocation<uint64_t> words(0, 3 * kTier * kBlockWords, UMA_MANAGED);
  ASSERT_EQ(fill(words), 2 * kTier);
  EXPECT_TRUE(refused(uma_memset(&words[words.size() - 1], 1, 1), UMA_ERROR_OUT_OF_MEMORY,
                      "none cannot be written: No such file"));
  EXPECT_TRUE(has_pattern(words.data(), 2 * kTier));
}

TEST(Tiers, DuplicatesMakeRoomWhenTheOldestBlockHasNowhereToGo) {
  const Fabric fabric({"--nodes", "2", "--hbm", "2MiB", "--host-memory", "0"});
  const Attached attached(fabric);
  const Allocation<uint64_t> theirs(0, kTier / 2 * kBlockWords, UMA_MANAGED);
  const Allocation<uint64_t> own(0, (kTier + 1) * kBlockWords, UMA_MANAGED);
  ASSERT_TRUE(in_other_program(fabric, 1, [&] { write_pattern(theirs.data(), kTier / 2); }));
  write_pattern(own.data(), kTier / 2);
  EXPECT_TRUE(has_pattern(theirs.data(), kTier / 2));
  EXPECT_EQ(fill(own), kTier);
  EXPECT_EQ(uma_prefetch(&own[kTier * kBlockWords], 1, 0), UMA_ERROR_OUT_OF_MEMORY);
}

TEST(Tiers, AStoppedProgramsBlockDoesNotHoldUpOtherEvictions) {
  const Fabric fabric({"--nodes", "1", "--hbm", "2MiB", "--host-memory", "0", "--spill", "8MiB"});
  const Attached attached(fabric);
  const Allocation<uint64_t> held(0, 1, UMA_MANAGED);
  const Allocation<uint64_t> own(0, 2 * kTier * kBlockWords, UMA_MANAGED);
  const StoppedWriter stopped(fabric, 0, held[0]);
  for (size_t block = 2 * kTier; block-- > 0;) store(own[block * kBlockWords], block);
  EXPECT_EQ(load(own[kTier * kBlockWords]), kTier);
}

TEST(Tiers, AnOrdinaryAllocationEvictsManagedBlocks) {
  const Fabric fabric(tiers({}));
  const Attached attached(fabric);
  const Allocation<uint64_t> words(0, kTier * kBlockWords, UMA_MANAGED);
  write_pattern(words.data(), kTier);
  const Allocation<char> all_of_it(0, kTier * kBlock);
  EXPECT_EQ(census(words)[UMA_TIER_HOST], kTier);
  EXPECT_TRUE(has_pattern(words.data(), kTier));
}

TEST(Tiers, APoolIsDrainedWhileThreadsUseItsBlocks) {
  const Fabric fabric(tiers({"--pool", "8MiB", "--spill", "16MiB"}));
  const Attached attached(fabric);
  constexpr size_t kBlocks = 4 * kTier;
  const Allocation<uint64_t> words(0, kBlocks * kBlockWords, UMA_MANAGED);
  check(uma_memset(words.data(), 0, kBlocks * kBlock));
  EXPECT_GE(census(words)[UMA_TIER_POOL], kTier);
  std::atomic<uint64_t> adds{0};
  {
    const auto add = [&](const std::stop_token& stop, unsigned seed) {
      for (std::mt19937 random(seed); !stop.stop_requested(); ++adds) {
        std::atomic_ref(words[random() % kBlocks * kBlockWords]).fetch_add(1);
      }
    };
    const std::array threads = {std::jthread(add, 1), std::jthread(add, 2)};
    EXPECT_TRUE(eventually([&] { return adds > 200; }));
    EXPECT_EQ(uma_pool_drain(kPool), UMA_OK) << uma_last_error();
  }
  EXPECT_EQ(census(words)[UMA_TIER_POOL], 0U);
  EXPECT_TRUE(refused(uma_prefetch(words.data(), 1, kPool), UMA_ERROR_OUT_OF_MEMORY, "drained"));
  check(uma_pool_resume(kPool));
  check(uma_prefetch(words.data(), kTier * kBlock, kPool));
  EXPECT_EQ(census(words)[UMA_TIER_POOL], kTier);
  EXPECT_TRUE(run_uma({"pool", "drain", "2"}, fabric.environment()).ended(0, "Drained pool 2"));
  EXPECT_EQ(uma_pool_resume(kPool), UMA_ERROR_ACCESS_DENIED);
  EXPECT_TRUE(run_uma({"pool", "resume", "2"}, fabric.environment()).ok());
  EXPECT_EQ(uma_pool_resume(kPool), UMA_OK);
  fabric.kill("node-2");
  uint64_t sum = 0;
  for (size_t block = 0; block < kBlocks; ++block) sum += words[block * kBlockWords];
  EXPECT_EQ(sum, adds);
}

TEST(Tiers, ADrainWithNowhereToGoFailsAndLosesNothing) {
  const Fabric fabric(tiers({"--pool", "2MiB"}));
  const Attached attached(fabric);
  const Allocation<uint64_t> words(0, 3 * kTier * kBlockWords, UMA_MANAGED);
  write_pattern(words.data(), 3 * kTier);
  EXPECT_TRUE(refused(uma_pool_drain(kPool), UMA_ERROR_OUT_OF_MEMORY, "node 0 are full"));
  EXPECT_TRUE(run_uma({"pool", "drain", "2"}, fabric.environment()).ended(1, "node 0 are full"));
  EXPECT_TRUE(has_pattern(words.data(), 3 * kTier));
}

}  // namespace
}  // namespace uma::test
