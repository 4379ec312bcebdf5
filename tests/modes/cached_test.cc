// Cached memory on a standing fabric: its traffic, the end of a process, and a home that fails.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <numeric>

#include "tests/faults/attached.h"
#include "tests/faults/stopped.h"
#include "tests/support/mapping_limit.h"

namespace uma::test {
namespace {

constexpr size_t kWords = size_t{1} << 19;

uint64_t load(const uint64_t& word) { return static_cast<const volatile uint64_t&>(word); }

class CacheOnEachBackEnd : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { setenv("UMA_TRAP", GetParam(), 1); }
};
INSTANTIATE_TEST_SUITE_P(Modes, CacheOnEachBackEnd, testing::Values("userfaultfd", "sigsegv"),
                         [](const auto& name) { return name.param; });

TEST_P(CacheOnEachBackEnd, OnlyMissesAndChangedBytesCrossTheSwitch) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, kWords, UMA_CACHED);
  EXPECT_EQ(std::accumulate(words.begin(), words.end(), uint64_t{0}), 0U);
  const uint64_t filled = fabric.bytes_forwarded();
  EXPECT_NEAR(static_cast<double>(filled), 8.0 * kWords, 0.01 * 8 * kWords);

  for (size_t i = 0; i < kWords; ++i) static_cast<volatile uint64_t&>(words[i]) = i % 4096 == 0;
  check(uma_fence_release());
  EXPECT_EQ(std::accumulate(words.begin(), words.end(), uint64_t{0}), kWords / 4096);
  check(uma_fence_release());
  // Each changed byte has 40 bytes of operation, and they share one packet.
  EXPECT_NEAR(static_cast<double>(fabric.bytes_forwarded() - filled), 40.0 * kWords / 4096, 1000);
}

// A debugger reads through /proc, which puts a page of zeros where the process has no access.
TEST_P(CacheOnEachBackEnd, ADebuggersLookAtUntouchedMemoryChangesNothing) {
  const Fabric fabric;
  const Attached attached(fabric);
  const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  ASSERT_GE(memory, 0);
  for (const unsigned mode : {UMA_DIRECT, UMA_CACHED, UMA_MANAGED}) {
    const Allocation<uint64_t> words(1, 1, mode);
    uint64_t seen = 0;
    std::ignore = pread(memory, &seen, sizeof seen, reinterpret_cast<off_t>(words.data()));
    check(uma_fetch_add_u64(words.data(), 7, &seen));
    EXPECT_EQ(load(words[0]), 7U) << mode;
    EXPECT_EQ(load(words[0]), 7U) << mode;
  }
  close(memory);
}

TEST_P(CacheOnEachBackEnd, ALostHomeIsReportedWithItsCause) {
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  const Allocation<uint64_t> doomed(1, kWords, UMA_CACHED);
  const Allocation<uint64_t> safe(2, 1, UMA_CACHED);
  doomed[0] = 1;
  safe[0] = 2;
  fabric.kill("node-1");
  EXPECT_TRUE(refused(attempt([&] { load(doomed[kWords / 2]); }), UMA_ERROR_NODE_LOST, "node 1"));
  EXPECT_TRUE(refused(uma_fence_release(), UMA_ERROR_NODE_LOST, "node 1"));
  EXPECT_EQ(uma_fence_release(), UMA_OK);
  check(uma_fence_acquire());
  EXPECT_TRUE(refused(attempt([&] { load(doomed[0]); }), UMA_ERROR_NODE_LOST, "node 1"));
  EXPECT_EQ(load(safe[0]), 2U);
}

TEST_P(CacheOnEachBackEnd, PoisonFailsOnlyTheAccessesThatTouchIt) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, kWords, UMA_CACHED);
  constexpr size_t kBad = kWords / 2 + 600;
  std::ostringstream address;
  address << &words[kBad];
  ASSERT_TRUE(
      run_uma({"chaos", "poison", "--size", "8", "--address", address.str()}, fabric.environment())
          .ok());
  EXPECT_EQ(std::accumulate(&words[0], &words[kBad], uint64_t{0}), 0U);
  EXPECT_TRUE(refused(attempt([&] { load(words[kBad]); }), UMA_ERROR_POISONED, "poisoned"));
  words[kBad + 1] = 5;
  EXPECT_EQ(std::accumulate(&words[kBad + 1], words.end(), uint64_t{0}), 5U);
}

TEST(Cache, AFrozenHomeHoldsUpOnlyTheThreadThatFetchesFromIt) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<uint64_t> frozen(1, 1, UMA_CACHED);
  const Allocation<uint64_t> live(2, 1, UMA_CACHED);
  check(uma_fetch_add_u64(frozen.data(), 3, nullptr));
  std::future<uint64_t> fetch;
  {
    const Stopped stopped(fabric, "node-1");
    fetch = std::async(std::launch::async, [&] { return load(frozen[0]); });
    EXPECT_EQ(fetch.wait_for(200ms), std::future_status::timeout);
    live[0] = 4;
    check(uma_fence_release());
    check(uma_fence_acquire());
    EXPECT_EQ(load(live[0]), 4U);
  }
  EXPECT_EQ(fetch.get(), 3U);
}

TEST(Cache, AWriteToAFrozenHomeLetsOtherMemoryFill) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<uint64_t> frozen(1, 1, UMA_CACHED);
  const Allocation<uint64_t> live(2, 1, UMA_CACHED);
  std::future<uma_status> add;
  {
    const Stopped stopped(fabric, "node-1");
    add = std::async(std::launch::async,
                     [&] { return uma_fetch_add_u64(frozen.data(), 3, nullptr); });
    EXPECT_EQ(add.wait_for(200ms), std::future_status::timeout);
    EXPECT_EQ(load(live[0]), 0U);
    uma_cache_info info{.size = sizeof info};
    check(uma_cache_query(&info));
    EXPECT_NE(info.used_bytes, 0U);
  }
  EXPECT_EQ(add.get(), UMA_OK);
}

TEST(Cache, NothingIsLostAtTheLimitOnMappings) {
  if (const char* why = AllMappingsTaken::why_not()) GTEST_SKIP() << why;
  const Fabric fabric;
  setenv("UMA_TRAP", "sigsegv", 1);
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, kWords, UMA_CACHED);
  constexpr size_t kMiddle = kWords / 2;
  const auto store = [&](size_t i, uint64_t value) {
    static_cast<volatile uint64_t&>(words[i]) = value;
  };
  const auto sum = [&] { return std::accumulate(words.begin(), words.end(), uint64_t{0}); };
  const auto at_limit = [&](const auto& body) {
    const AllMappingsTaken taken;
    body();
  };
  uint64_t seen = 0;

  // A block leaves the middle of a mapping.
  for (size_t i = 0; i < kWords; ++i) store(i, 1);
  check(uma_fence_release());
  at_limit([&] { check(uma_fetch_add_u64(&words[kMiddle], 1, nullptr)); });
  EXPECT_EQ(sum(), kWords + 1);

  // One is protected there, and written again.
  for (size_t i = 0; i < kWords; ++i) store(i, 2);
  at_limit([&] { check(uma_copy(&seen, &words[kMiddle], sizeof seen)); });
  EXPECT_EQ(seen, 2U);
  store(kMiddle, 3);
  store(0, 3);
  EXPECT_EQ(uma_fence_release(), UMA_OK);
  check(uma_fence_acquire());
  EXPECT_EQ(sum(), 2 * kWords + 2);

  // One is made writable there.
  at_limit([&] { store(kMiddle, 4); });
  check(uma_fence_release());
  check(uma_fence_acquire());
  EXPECT_EQ(sum(), 2 * kWords + 3);
}

TEST(Cache, ChangesThatAFreeLostAreReportedAtExit) {
  const Fabric fabric;
  testing::internal::CaptureStderr();
  const bool ended = in_other_program(fabric, 0, [&] {
    void* memory = nullptr;
    check(uma_alloc(1, 8, UMA_CACHED, &memory));
    *static_cast<volatile uint64_t*>(memory) = 1;
    fabric.kill("node-1");
    uma_free(memory);
    std::exit(0);
  });
  const std::string errors = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(ended);
  EXPECT_NE(errors.find("cannot write back cached memory"), std::string::npos) << errors;
}

TEST(Cache, ALimitOnFileSizeIsAnErrorAndNotASignal) {
  const Fabric fabric;
  setenv("UMA_TRAP", "sigsegv", 1);
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, kWords, UMA_CACHED);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit low{kWords, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &low);
  const uma_status status = attempt([&] { load(words[kWords - 1]); });
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(refused(status, UMA_ERROR_LIMIT, "ulimit -f"));
  EXPECT_EQ(load(words[kWords - 1]), 0U);
}

TEST(Cache, TheEndOfAProcessWritesBack) {
  const Fabric fabric;
  const Attached attached(fabric, 1);
  const Allocation<uint64_t> words(1, 2, UMA_CACHED);
  EXPECT_TRUE(in_other_program(fabric, 0, [&] {
    words[0] = 1;
    check(uma_finalize());
  }));
  EXPECT_EQ(load(words[0]), 1U);
  EXPECT_TRUE(in_other_program(fabric, 0, [&] {
    words[1] = 2;
    std::exit(0);
  }));
  EXPECT_TRUE(eventually([&] { return load(words[1]) == 2; }));
}

TEST(Cache, ItsSizeComesFromTheEnvironment) {
  const Fabric fabric;
  aim_at(fabric.dir(), 0);
  for (const char* bad : {"lots", "4KiB", "-1"}) {
    setenv("UMA_CACHE_SIZE", bad, 1);
    EXPECT_TRUE(refused(uma_init(), UMA_ERROR_INVALID_ARGUMENT, "UMA_CACHE_SIZE"));
  }
  setenv("UMA_CACHE_SIZE", "1.5 MiB", 1);
  const Attached attached(fabric);
  unsetenv("UMA_CACHE_SIZE");
  uma_cache_info info{.size = sizeof info};
  check(uma_cache_query(&info));
  EXPECT_EQ(info.limit_bytes, 3U << 19);
}

}  // namespace
}  // namespace uma::test
