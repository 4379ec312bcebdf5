// What UMA_CACHED promises. Cached.* has a rank on each of 4 nodes, and CachedAlone.* one rank.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <numeric>
#include <thread>

#include "tests/memory/ranks.h"

namespace uma::test {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;
constexpr size_t kPageWords = 512;
constexpr int kRemote = 1;

template <class T>
T load(const T& place) {
  return static_cast<const volatile T&>(place);
}

// What the home has, which does not depend on this rank's cache unless it has written the word.
uint64_t at_home(const uint64_t& word) {
  uint64_t value = 0;
  check(uma_copy(&value, &word, sizeof value));
  return value;
}

// A meeting of all ranks that is neither a release nor an acquire.
void meet() {
  uint64_t nothing = 0;
  check(uma_allreduce(UMA_WORLD, &nothing, &nothing, 1, UMA_U64, UMA_SUM));
}

uma_cache_info cache() {
  uma_cache_info info{.size = sizeof info};
  check(uma_cache_query(&info));
  return info;
}

class Limited : public testing::Test {
 protected:
  void SetUp() override {
    check(uma_cache_set_limit(1024 * kMiB));
    check(uma_fence_acquire());
  }
};
class Cached : public Limited {};
class CachedAlone : public Limited {};

TEST_F(Cached, AStoreTravelsAtTheReleaseAndArrivesAtTheAcquire) {
  const Symmetric<uint64_t> memory(1, UMA_CACHED);
  uint64_t& word = *memory[0];
  EXPECT_EQ(load(word), 0U);
  meet();
  if (uma_rank() == 1) word = 7;
  meet();
  EXPECT_EQ(load(word), uma_rank() == 1 ? 7U : 0U);
  meet();
  check(uma_fence_release());
  meet();
  EXPECT_EQ(load(word), uma_rank() <= 1 ? 7U : 0U);
  EXPECT_EQ(at_home(word), 7U);
  check(uma_fence_acquire());
  EXPECT_EQ(load(word), 7U);
}

TEST_F(Cached, RanksThatWriteAlternateBytesLoseNone) {
  constexpr size_t kBytes = 200 * kKiB + 13;
  const Symmetric<uint8_t> memory(kBytes, UMA_CACHED);
  for (unsigned round = 1; round <= 3; ++round) {
    for (size_t i = (uma_rank() + round) % 4; i < kBytes; i += 4) memory[0][i] = i * round % 251;
    barrier();
    for (size_t i = 0; i < kBytes; ++i) ASSERT_EQ(memory[0][i], i * round % 251) << i;
    barrier();
  }
}

TEST_F(Cached, CollectivesTakeAndLeaveCachedBuffers) {
  for (const size_t count : {size_t{3}, 40 * kKiB}) {
    const int peer = (uma_rank() + 1) % 4;
    const Allocation<uint64_t> src(peer, 4 * count, UMA_CACHED);
    const Allocation<uint64_t> dst(peer, 4 * count, UMA_CACHED);
    std::iota(src.begin(), src.end(), uma_rank());
    for (const auto algorithm : {UMA_ALGORITHM_RING, UMA_ALGORITHM_SWITCH}) {
      check(uma_team_set_allreduce(UMA_WORLD, algorithm));
      std::ranges::fill(dst, 99);
      check(uma_allreduce(UMA_WORLD, dst.data(), src.data(), count, UMA_U64, UMA_SUM));
      for (size_t i = 0; i < dst.size(); ++i) ASSERT_EQ(dst[i], i < count ? 4 * i + 6 : 99);
    }
    check(uma_alltoall(UMA_WORLD, dst.data(), src.data(), count * sizeof(uint64_t)));
    for (size_t i = 0; i < dst.size(); ++i)
      ASSERT_EQ(dst[i], uma_rank() * count + i % count + i / count);
  }
}

TEST_F(Cached, AKernelAcquiresAtItsStartAndReleasesAtItsEnd) {
  const Symmetric<uint64_t> memory(2, UMA_CACHED);
  uint64_t* words = memory[0];
  EXPECT_EQ(load(words[0]), 0U);
  meet();
  if (uma_rank() == 0) words[0] = 5;
  meet();
  if (uma_rank() == 1) {
    const Stream stream;
    stream.launch({1}, [=](const uma_block&) { words[1] = words[0] + 1; });
    stream.synchronize();
  }
  meet();
  EXPECT_EQ(at_home(words[1]), 6U);
}

TEST_F(Cached, LettingGoWritesBackAndAnOwnersFreeIsNoFailure) {
  Allocation<uint64_t> own(uma_device(), 2, UMA_CACHED | UMA_PRIVATE);
  const uma_handle handle = from_rank(0, own.share());
  if (uma_rank() == 1) Allocation<uint64_t>{handle}[1] = 4;
  meet();
  EXPECT_EQ(own[1], uma_rank() == 0 ? 4U : 0U);

  Allocation<uint64_t> open(uma_device(), 1, UMA_CACHED);
  uint64_t* word = from_rank(0, open.data());
  *word = 1;
  meet();
  open.reset();
  meet();
  while (cache().used_bytes != 0) std::this_thread::yield();
  EXPECT_EQ(attempt([&] { load(*word); }), UMA_ERROR_NOT_MAPPED);
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
}

TEST_F(Cached, RightsAndBoundsHold) {
  const Allocation<uint64_t> own(uma_device(), 1, UMA_CACHED | UMA_PRIVATE);
  own[0] = 3;
  const uma_handle handle = from_rank(0, own.share());
  if (uma_rank() != 0) {
    const Allocation<uint64_t> word(handle, UMA_READ_ONLY);
    EXPECT_EQ(load(word[0]), 3U);
    EXPECT_EQ(attempt([&] { word[0] = 4; }), UMA_ERROR_ACCESS_DENIED);
    EXPECT_EQ(attempt([&] { load(word[kPageWords]); }), UMA_ERROR_OUT_OF_BOUNDS);
    const Allocation<uint64_t> again(handle);
    EXPECT_EQ(attempt([&] { word[uma_rank()] = 4; }), UMA_OK);
  }
  barrier();
  EXPECT_EQ(own[1] + own[2] + own[3], uma_rank() == 0 ? 12U : 0U);
}

TEST_F(CachedAlone, CallsAndPointersSeeEachOthersWrites) {
  const Allocation<uint64_t> words(kRemote, 4, UMA_CACHED);
  words[0] = 10;
  words[1] = 20;
  uint64_t old = 0;
  check(uma_fetch_add_u64(&words[0], 1, &old));
  EXPECT_EQ(old, 10U);
  EXPECT_EQ(load(words[0]), 11U);
  words[0] = 12;
  check(uma_put(&words[0], &old, sizeof old));
  EXPECT_EQ(load(words[0]), 10U);
  words[2] = 30;
  check(uma_put_signal(&words[0], &words[2], sizeof old, &words[1], 1, UMA_SIGNAL_ADD));
  EXPECT_EQ(load(words[0]), 30U);
  EXPECT_EQ(load(words[1]), 21U);
}

TEST_F(CachedAlone, BulkCopiesOverlapAsMemmoveDoes) {
  constexpr size_t kWords = 3 * kMiB / 8;
  const Allocation<uint64_t> words(kRemote, kWords + 5, UMA_CACHED);
  std::iota(words.begin(), words.end(), 0);
  std::memmove(&words[5], &words[0], kWords * 8);
  for (size_t i = 0; i < kWords; ++i) ASSERT_EQ(words[i + 5], i);
  check(uma_copy(&words[0], &words[5], kWords * 8));
  for (size_t i = 0; i < kWords; ++i) ASSERT_EQ(words[i], i);
}

TEST_F(CachedAlone, ScansReadAheadAndLoneAccessesDoNot) {
  const Allocation<char> memory(kRemote, 64 * kMiB, UMA_CACHED);
  load(memory[32 * kMiB]);
  EXPECT_EQ(cache().used_bytes, 16 * kKiB);
  for (const ptrdiff_t step : {4096, -4096}) {
    check(uma_fence_acquire());
    unsigned fills = 0;
    for (ptrdiff_t page = 0; page < 4096; ++page) {
      const size_t before = cache().used_bytes;
      load(memory[32 * kMiB + page * step]);
      fills += cache().used_bytes != before;
    }
    EXPECT_LE(fills, 10U);
    EXPECT_LE(cache().used_bytes, 25 * kMiB);
  }
}

TEST_F(CachedAlone, ItKeepsToItsLimitAndEvictionLosesNothing) {
  EXPECT_TRUE(refused(uma_cache_set_limit(4096), UMA_ERROR_INVALID_ARGUMENT, "at least"));
  check(uma_cache_set_limit(kMiB));
  const Allocation<uint64_t> words(kRemote, kMiB, UMA_CACHED);
  for (uint64_t round = 1; round <= 2; ++round) {
    for (size_t i = 0; i < words.size(); ++i) {
      words[i] += i * round;
      if (i % kPageWords == 0) {
        ASSERT_LE(cache().used_bytes, kMiB);
      }
    }
  }
  for (size_t i = 0; i < words.size(); ++i) ASSERT_EQ(words[i], 3 * i);
}

size_t count_mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

TEST_F(CachedAlone, ScatteredBlocksStayBelowTheLimitOnMappings) {
  constexpr size_t kBlocks = 9000;
  constexpr size_t kStride = 32 * kKiB / 8;
  const Allocation<uint64_t> words(kRemote, kBlocks * kStride, UMA_CACHED);
  for (size_t i = 0; i < kBlocks; ++i) words[i * kStride] = i + 1;
  EXPECT_LT(count_mappings(), 12'500U);
  for (size_t i = 0; i < kBlocks; i += 17) ASSERT_EQ(words[i * kStride], i + 1);
}

TEST_F(CachedAlone, ThereMayBeMoreAllocationsThanRegistrations) {
  std::vector<Allocation<uint64_t>> all;
  for (uint64_t i = 0; i < 2200; ++i) all.emplace_back(kRemote, 1, UMA_CACHED)[0] = i;
  check(uma_fence_release());
  for (const auto& words : all) ++words[0];
  check(uma_fence_acquire());
  for (uint64_t i = 0; i < all.size(); ++i) ASSERT_EQ(all[i][0], i + 1);
  all.clear();
  EXPECT_EQ(cache().used_bytes, 0U);
}

TEST_F(CachedAlone, NoStoreIsLostToARacingFenceCallOrEviction) {
  constexpr uint64_t kThreads = 3;
  constexpr uint64_t kRounds = 400;
  check(uma_cache_set_limit(UMA_CACHE_MIN_BYTES));
  const Allocation<uint64_t> words(kRemote, kMiB / 8, UMA_CACHED);
  std::atomic<uint64_t> rounds{0};
  std::array<uint64_t, kThreads> adds{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (uint64_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (uint64_t& count = adds[thread]; rounds < kRounds || count < kRounds; ++count) {
          ASSERT_EQ(load(words[1 + thread]), count);
          static_cast<volatile uint64_t&>(words[1 + thread]) = count + 1;
          std::atomic_ref(words[0]).fetch_add(1);
          if (count % 64 == 0) std::this_thread::yield();
        }
      });
    }
    for (; rounds < kRounds; ++rounds) {
      check(uma_fence_release());
      check(uma_fetch_add_u64(&words[0], 1, nullptr));
      check(uma_fence_acquire());
      if (rounds % 16 != 0) continue;
      for (size_t i = 8; i < words.size(); i += kPageWords) load(words[i]);
    }
  }
  for (uint64_t thread = 0; thread < kThreads; ++thread)
    EXPECT_EQ(at_home(words[1 + thread]), adds[thread]);
  EXPECT_EQ(at_home(words[0]), std::accumulate(adds.begin(), adds.end(), kRounds));
}

TEST_F(CachedAlone, AFillThatRacesWithAnotherThreadsCallIsNeverOlderThanIt) {
  const Allocation<uint64_t> words(kRemote, 2, UMA_CACHED);
  const std::jthread filler([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); check(uma_fence_acquire())) load(words[1]);
  });
  for (uint64_t value = 1; value <= 500; ++value) {
    check((value % 2 == 0 ? uma_put : uma_copy)(&words[0], &value, sizeof value));
    ASSERT_EQ(load(words[0]), value);
  }
}

TEST_F(CachedAlone, AnInstructionOnFourPagesEndsThoughAnotherThreadKeepsAcquiring) {
  const Allocation<char> memory(kRemote, kMiB, UMA_CACHED);
  const std::jthread acquirer([](const std::stop_token& stop) {
    while (!stop.stop_requested()) check(uma_fence_acquire());
  });
  using Loose [[gnu::aligned(1)]] = uint64_t;
  for (uint64_t value = 1; value <= 30; ++value) {
    char* from = &memory[64 * kKiB - 3];
    char* to = &memory[512 * kKiB - 5];
    char* const result = to;
    *reinterpret_cast<volatile Loose*>(from) = value * 0x0101'0101'0101'0101;
    asm volatile("movsq" : "+S"(from), "+D"(to) : : "memory");
    const uint64_t copied = *reinterpret_cast<volatile Loose*>(result);
    ASSERT_EQ(copied, value * 0x0101'0101'0101'0101);
  }
}

TEST_F(CachedAlone, MoreThreadsThanSlotsMayFaultAtOnce) {
  constexpr size_t kThreads = 300;
  constexpr size_t kShare = 128 * kKiB / 8;
  check(uma_cache_set_limit(kMiB));
  const Allocation<uint64_t> words(kRemote, kThreads * kShare, UMA_CACHED);
  std::atomic<bool> go{false};
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (size_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        go.wait(false);
        for (size_t i = 0; i < kShare; i += kShare / 4) words[thread * kShare + i] = thread + 1;
      });
    }
    go = true;
    go.notify_all();
  }
  for (size_t i = 0; i < words.size(); i += kShare / 4) ASSERT_EQ(words[i], i / kShare + 1);
}

TEST_F(CachedAlone, ASignalHandlerMayTouchItInTheMiddleOfACall) {
  static uint64_t* counter = nullptr;
  static std::atomic<uint64_t> ticks{0};
  const Allocation<uint64_t> words(kRemote, 2, UMA_CACHED);
  const Allocation<char> other(kRemote, 32 * kKiB);
  counter = words.data();
  ticks = 0;
  {
    const std::jthread releaser([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); check(uma_fence_release())) ++words[1];
    });
    const auto before = std::signal(SIGALRM, [](int) {
      std::atomic_ref(*counter).fetch_add(1);
      ++ticks;
    });
    const itimerval often{{0, 2000}, {0, 2000}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (const std::vector<char> data(other.size()); ticks < 100; check(uma_fence_acquire()))
      check(uma_put(other.data(), data.data(), data.size()));
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
    std::signal(SIGALRM, SIG_IGN);
    std::signal(SIGALRM, before);
  }
  EXPECT_EQ(at_home(words[0]), ticks);
}

TEST_F(CachedAlone, SystemCallsTakeItWhetherPresentOrNot) {
  const Allocation<char> from(kRemote, 300 * kKiB, UMA_CACHED);
  const Allocation<char> to(kRemote, from.size(), UMA_CACHED);
  std::strcpy(&from[100 * kKiB], "written and not released");
  load(to[100 * kKiB]);
  const int file = memfd_create("copy", 0);
  EXPECT_EQ(write(file, from.data(), from.size()), std::ssize(from));
  EXPECT_EQ(pread(file, to.data(), to.size(), 0), std::ssize(to));
  close(file);
  EXPECT_STREQ(&to[100 * kKiB], "written and not released");
  EXPECT_EQ(std::memcmp(from.data(), to.data(), to.size()), 0);
}

TEST_F(CachedAlone, AForkedChildFaultsAndLeavesTheCacheAlone) {
  const Allocation<uint64_t> words(kRemote, kMiB, UMA_CACHED);
  words[0] = 1;
  for (const size_t index : {size_t{0}, kMiB / 2}) {
    const pid_t child = fork();
    if (child == 0) _exit(attempt([&] { load(words[index]); }));
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, W_EXITCODE(UMA_ERROR_NOT_INITIALIZED, 0));
  }
  ++words[0];
  EXPECT_EQ(at_home(words[0]), 2U);
}

}  // namespace
}  // namespace uma::test
