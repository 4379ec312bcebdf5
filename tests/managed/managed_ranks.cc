// Managed memory as programs use it, on four ranks whose GPUs each hold a copy of their own.
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "tests/managed/support.h"

namespace uma::test {
namespace {

// Rank 0's allocation, which the others reach by its pointer.
class Shared {
 public:
  explicit Shared(size_t blocks) : bytes(blocks * kBlock) {
    if (uma_rank() == 0) own_ = {uma_device(), blocks * kBlockWords, UMA_MANAGED};
    words = from_rank(0, own_.data());
  }
  ~Shared() { uma_barrier(UMA_WORLD); }

  const size_t bytes;
  uint64_t* words;

 private:
  Allocation<uint64_t> own_;
};

// One rank acts while the others wait.
void on_rank(int rank, const std::function<void()>& body) {
  barrier();
  if (uma_rank() == rank) body();
  barrier();
}

TEST(Managed, ABlockFollowsItsWriterAndIsCopiedToItsReaders) {
  const Shared memory(2);
  uint64_t* words = memory.words;
  EXPECT_EQ(page(words).tier, UMA_TIER_NONE);
  on_rank(1, [&] { store(words[5], 7); });
  EXPECT_EQ(page(words).tier, UMA_TIER_HBM);
  EXPECT_EQ(page(words).device, 1);
  EXPECT_EQ(page(words + kBlockWords).tier, UMA_TIER_NONE);
  barrier();
  EXPECT_EQ(load(words[5]), 7U);
  barrier();
  EXPECT_EQ(page(words).copies, 4);
  EXPECT_EQ(page(words).device, uma_device());
  on_rank(3, [&] { store(words[6], 8); });
  EXPECT_EQ(page(words).copies, 1);
  EXPECT_EQ(page(words).device, 3);
  barrier();
  EXPECT_EQ(load(words[5]) + load(words[6]) + load(words[7]), 15U);
}

TEST(Managed, ASpinlockGuardsPlainDataInAnotherBlock) {
  constexpr uint64_t kThreads = 2;
  constexpr uint64_t kTurns = 50;
  const Shared memory(2);
  const std::atomic_ref lock(memory.words[0]);
  uint64_t& count = memory.words[kBlockWords];
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (uint64_t turn = 0; turn < kTurns; ++turn) {
          while (lock.exchange(1, std::memory_order_acquire) != 0) std::this_thread::yield();
          store(count, load(count) + 1);
          lock.store(0, std::memory_order_release);
          std::this_thread::yield();
        }
      });
    }
  }
  barrier();
  EXPECT_EQ(count, 4 * kThreads * kTurns);
}

TEST(Managed, AThrashingBlockIsPinned) {
  const Shared memory(1);
  uint64_t adds = 0;
  for (int pinned = 0; pinned == 0;) {
    for (int i = 0; i < 20; ++i, ++adds) {
      std::atomic_ref(memory.words[0]).fetch_add(1);
      pinned |= page(memory.words).pinned;
    }
    check(uma_allreduce(UMA_WORLD, &pinned, &pinned, 1, UMA_I32, UMA_MAX));
  }
  EXPECT_EQ(load(memory.words[0]), 4 * adds);
}

TEST(Managed, ALockedAddAcrossTwoBlocksIsAtomic) {
  const Shared memory(2);
  char* straddling = reinterpret_cast<char*>(memory.words) + kBlock - 1;
  if (uma_rank() == 0) check(uma_advise(memory.words, kBlock, UMA_ADVISE_SET_ACCESSED_BY, 2));
  barrier();
  for (int i = 0; i < 3; ++i) asm volatile("lock addw $100, (%0)" : : "r"(straddling) : "memory");
  barrier();
  uint16_t sum = 0;
  check(uma_copy(&sum, straddling, sizeof sum));
  EXPECT_EQ(sum, 1200);
}

TEST(Managed, AnAccessorUsesBlocksWhereTheyAre) {
  const Shared memory(3);
  uint64_t* words = memory.words;
  on_rank(1, [&] {
    write_pattern(words, 3);
    check(uma_advise(words, memory.bytes, UMA_ADVISE_SET_ACCESSED_BY, 2));
  });
  on_rank(2, [&] {
    std::vector<uint64_t> copy(3 * kBlockWords);
    std::memcpy(copy.data(), words, memory.bytes);
    EXPECT_TRUE(has_pattern(copy.data(), 3));
    write_pattern(copy.data(), 3, 9);
    check(uma_copy(words, copy.data(), memory.bytes));
    EXPECT_EQ(std::atomic_ref(words[1]).fetch_add(5), 10U);
    store(words[1], load(words[1]) - 5);
    for (size_t block = 0; block < 3; ++block) {
      const uma_page_info info = page(words + block * kBlockWords);
      EXPECT_TRUE(info.device == 1 && info.copies == 1 && info.accessed_by == 1);
    }
    check(uma_advise(words, kBlock, UMA_ADVISE_UNSET_ACCESSED_BY, 2));
    for (int i = 0; i < 2; ++i) store(words[0], 9);
    EXPECT_EQ(page(words).device, 2);
    EXPECT_EQ(page(words + kBlockWords).accessed_by, 1);
  });
  on_rank(3, [&] { EXPECT_TRUE(has_pattern(words, 3, 9)); });
}

TEST(Managed, APreferredLocationGetsFirstTouchesAndKeepsThem) {
  const Shared memory(2);
  uint64_t* words = memory.words;
  uint64_t* second = words + kBlockWords;
  on_rank(1, [&] {
    check(uma_advise(words, kBlock, UMA_ADVISE_SET_PREFERRED_LOCATION, 3));
    check(uma_advise(second, 1, UMA_ADVISE_SET_PREFERRED_LOCATION, UMA_HOST_DEVICE(1)));
    store(words[0], 4);
    store(second[0], 5);
  });
  EXPECT_EQ(load(words[0]) + load(second[0]), 9U);
  barrier();
  const uma_page_info info = page(words);
  EXPECT_TRUE(info.device == 3 && info.copies == 1 && info.preferred_device == 3);
  EXPECT_EQ(page(second).device, UMA_HOST_DEVICE(1));
  EXPECT_EQ(page(second).tier, UMA_TIER_HOST);
  on_rank(0, [&] { check(uma_advise(words, kBlock, UMA_ADVISE_SET_READ_MOSTLY, 0)); });
  for (int i = 0; i < 2; ++i) EXPECT_EQ(load(words[0]), 4U);
  barrier();
  EXPECT_EQ(page(words).copies, 4);
}

TEST(Managed, APrefetchMovesBlocksAndCopiesThoseThatAreReadMostly) {
  constexpr size_t kBlocks = 40;
  const Shared memory(kBlocks);
  uint64_t* last = memory.words + (kBlocks - 1) * kBlockWords;
  on_rank(1, [&] {
    write_pattern(memory.words, kBlocks);
    check(uma_advise(last, kBlock, UMA_ADVISE_SET_READ_MOSTLY, 0));
    const Stream stream;
    check(uma_prefetch_async(memory.words, memory.bytes, 2, stream.get()));
    stream.synchronize();
    for (uint64_t* word = memory.words; word < last; word += kBlockWords) {
      EXPECT_TRUE(page(word).device == 2 && page(word).copies == 1);
    }
    EXPECT_EQ(page(last).copies, 2);
    check(uma_prefetch(memory.words, kBlock, uma_host_device()));
    EXPECT_EQ(page(memory.words).device, uma_host_device());
  });
  EXPECT_TRUE(has_pattern(memory.words, kBlocks));
}

TEST(Managed, AdviceAndPrefetchSpanAContiguousRange) {
  std::array<void*, 4> parts{};
  check(uma_alloc_contiguous(UMA_WORLD, kBlock, UMA_MANAGED, parts.data()));
  on_rank(1, [&] {
    write_pattern(static_cast<uint64_t*>(parts[0]), 4);
    check(uma_prefetch(parts[0], 4 * kBlock, 3));
    check(uma_advise(parts[1], kBlock + 1, UMA_ADVISE_SET_READ_MOSTLY, 0));
    for (size_t i = 0; i < parts.size(); ++i) {
      EXPECT_EQ(page(parts[i]).device, 3);
      EXPECT_EQ(page(parts[i]).read_mostly, i == 1 || i == 2);
    }
  });
  EXPECT_TRUE(has_pattern(static_cast<uint64_t*>(parts[0]), 4));
  check(uma_free_contiguous(UMA_WORLD, parts.data()));
}

TEST(Managed, CallsCollectivesAndFilesWorkOnIt) {
  constexpr size_t kWords = 3 * kBlockWords + 11;
  const Symmetric<uint64_t> in(kWords, UMA_MANAGED);
  const Symmetric<uint64_t> out(kWords, UMA_MANAGED | UMA_PRIVATE);
  const int next = (uma_rank() + 1) % 4;
  std::vector<uint64_t> values(kWords, next);
  check(uma_put_signal(in[next], values.data(), 8 * kWords, out[next], 1, UMA_SIGNAL_ADD));
  check(uma_wait_u64(out.own(), UMA_EQ, 1, UMA_FOREVER, nullptr));
  check(uma_allreduce(UMA_WORLD, out.own(), in.own(), kWords, UMA_U64, UMA_SUM));
  barrier();
  FILE* file = std::tmpfile();
  ASSERT_EQ(write(fileno(file), out[next], 8 * kWords), static_cast<ssize_t>(8 * kWords));
  ASSERT_EQ(pread(fileno(file), in[next], 8 * kWords, 0), static_cast<ssize_t>(8 * kWords));
  std::fclose(file);
  barrier();
  check(uma_copy(out[next], in.own(), 8 * kWords));
  check(uma_memset(in.own(), 0, 8 * kWords));
  barrier();
  EXPECT_EQ(std::count(out.own(), out.own() + kWords, 6U), kWords);
  EXPECT_EQ(std::count(in[next], in[next] + kWords, 0U), kWords);
}

TEST(Managed, ImportsKeepTheirRightsAndAFreeTakesEveryCopy) {
  Allocation<uint64_t> own;
  uma_handle handle{};
  if (uma_rank() == 0) {
    own = {1, 10, UMA_MANAGED | UMA_PRIVATE};
    own[0] = 3;
    handle = own.share();
  }
  handle = from_rank(0, handle);
  uint64_t* words = from_rank(0, own.data());
  on_rank(2, [&] {
    EXPECT_EQ(attempt([&] { load(words[0]); }), UMA_ERROR_ACCESS_DENIED);
    const Allocation<uint64_t> imported(handle, UMA_READ_ONLY);
    EXPECT_EQ(load(imported[0]), 3U);
    check(uma_prefetch(words, 8, uma_device()));
    EXPECT_EQ(load(imported[0]), 3U);
    EXPECT_EQ(attempt([&] { store(imported[0], 4); }), UMA_ERROR_ACCESS_DENIED);
  });

  std::optional<Symmetric<uint64_t>> all(std::in_place, 1, UMA_MANAGED);
  const uint64_t* first = (*all)[0];
  EXPECT_EQ(load(*first), 0U);
  all.reset();
  EXPECT_EQ(attempt([&] { load(*first); }), UMA_ERROR_NOT_MAPPED);
}

TEST(Managed, BadArgumentsAreNamed) {
  const Allocation<uint64_t> managed(uma_device(), 1, UMA_MANAGED);
  const Allocation<uint64_t> direct(uma_device(), 1);
  uma_page_info info{.size = sizeof info};
  constexpr uma_status kInvalid = UMA_ERROR_INVALID_ARGUMENT;
  EXPECT_TRUE(refused(uma_page_query(direct.data(), &info), kInvalid, "not managed memory"));
  EXPECT_TRUE(refused(uma_prefetch_async(&info, 1, 0, nullptr), kInvalid, "not managed memory"));
  EXPECT_TRUE(refused(uma_advise(managed.data(), 1, uma_advice{}, 0), kInvalid, "no advice 0"));
  EXPECT_TRUE(refused(uma_pool_drain(0), kInvalid, "not a pool"));
  EXPECT_EQ(uma_prefetch(managed.data(), 5000, 0), UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(uma_prefetch(managed.data(), 1, 99), UMA_ERROR_UNKNOWN_DEVICE);
  EXPECT_EQ(uma_prefetch(managed.data(), 1, UMA_POOL_DEVICE(1)), UMA_ERROR_UNKNOWN_DEVICE);
  EXPECT_EQ(attempt([&] { load(managed.data()[512]); }), UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(query(managed.data()).node, page(&(managed[0] = 1)).node);
}

// Every other block, so that no two mappings merge.
TEST(ManagedAlone, MoreSeparateBlocksThanLinuxAllowsMappings) {
  constexpr size_t kBlocks = 34'000;
  const Allocation<uint64_t> words(0, 2 * kBlocks * kBlockWords, UMA_MANAGED);
  for (size_t i = 0; i < kBlocks; ++i) store(words[2 * i * kBlockWords], i);
  for (size_t i = 0; i < kBlocks; i += 17) ASSERT_EQ(load(words[2 * i * kBlockWords]), i);
}

}  // namespace
}  // namespace uma::test
