// Handlers interrupt libuma's calls, and jump out of them.
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <numeric>
#include <thread>

#include "tests/hosting/support.h"

namespace uma::test {
namespace {

constexpr size_t kBytes = 256 << 10;

class Signals : public testing::Test {
 protected:
  const Fabric fabric_{kTwoNodes};
  const Attached attached_{fabric_};
  const Allocation<uint64_t> word_{1, 1};
};

size_t mapped_pages() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages;
}

// A slot, lock or pin that was left behind would hang the free, or the calls after it.
TEST_F(Signals, JumpOutOfCopiesInEveryMode) {
  std::vector<char> local(kBytes);
  const volatile size_t bytes = kBytes;
  for (const unsigned mode : {UMA_DIRECT, UMA_POSTED, UMA_CACHED, UMA_MANAGED}) {
    const Allocation<char> far(1, kBytes, mode);
    const Allocation<char> near(0, kBytes);
    for (int round = 0; round < 60; ++round) {
      EXPECT_TRUE(times_out(50us + round * 37us, [&] {
        for (;;) {
          std::memcpy(local.data(), far.data(), bytes);
          check(uma_copy(near.data(), local.data(), kBytes));
          check(uma_put(far.data(), near.data(), 4096));
          std::memset(far.data(), round, bytes);
          check(uma_fence_release());
        }
      }));
    }
  }
  expect_fabric_works();
}

TEST_F(Signals, JumpOutOfLongWaits) {
  uma_switch_counter counter;
  check(uma_switch_counter_create(&counter));
  uma_stream stream = nullptr;
  check(uma_stream_create(&stream));
  uint64_t* const word = word_.data();
  const uma_kernel fails_later = [](const uma_block*, const void* argument) {
    uma_wait_u64(*static_cast<uint64_t* const*>(argument), UMA_EQ, 1, UINT64_MAX, nullptr);
    return UMA_ERROR_MISMATCH;
  };
  check(uma_launch(stream, fails_later, {1, 1, 1}, static_cast<const void*>(&word), sizeof word));
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(times_out(5ms, [&] { uma_wait_u64(word, UMA_EQ, 1, UINT64_MAX, nullptr); }));
    EXPECT_TRUE(times_out(5ms, [&] { uma_switch_counter_wait(&counter, 1, -1); }));
    EXPECT_TRUE(times_out(5ms, [&] { uma_stream_synchronize(stream); }));
    EXPECT_TRUE(times_out(5ms, uma_finalize));
  }
  check(add_one(word));
  EXPECT_EQ(uma_stream_destroy(stream), UMA_ERROR_MISMATCH);
  check(uma_switch_counter_add(&counter, 1, nullptr));
  EXPECT_EQ(uma_switch_counter_wait(&counter, 1, -1), UMA_OK);
  expect_fabric_works();
}

TEST(SignalsOfARank, JumpOutOfBarriers) {
  const Fabric fabric(kTwoNodes);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Fd from(ends[0]);
  const Fd to(ends[1]);
  const pid_t other = fork();
  const AsRank rank(other == 0 ? 1 : 0);
  if (other == 0) {
    const bool passed = in_other_program(fabric, 1, [&] {
      char go = 0;
      EXPECT_EQ(read(from.get(), &go, 1), 1);
      EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
      EXPECT_EQ(read(from.get(), &go, 1), 1);
      // The barrier that was left may count. The one after it cannot.
      uma_barrier(UMA_WORLD);
      EXPECT_NE(uma_barrier(UMA_WORLD), UMA_OK);
    });
    _exit(passed ? 0 : 1);
  }
  const Attached attached(fabric);
  // While the team forms, nothing is lost.
  EXPECT_TRUE(times_out(200ms, [] { uma_barrier(UMA_WORLD); }));
  EXPECT_EQ(write(to.get(), "x", 1), 1);
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK) << uma_last_error();
  EXPECT_TRUE(times_out(200ms, [] { uma_barrier(UMA_WORLD); }));
  EXPECT_EQ(write(to.get(), "x", 1), 1);
  int status = -1;
  waitpid(other, &status, 0);
  EXPECT_EQ(status, 0);
  expect_fabric_works();
}

TEST_F(Signals, JumpOutOfAReadAndOutOfATry) {
  constexpr size_t kLarge = 8 << 20;
  const Allocation<char> far(1, kLarge);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Fd from(ends[0]);
  const Fd to(ends[1]);
  const size_t before = mapped_pages();
  for (int round = 0; round < 50; ++round)
    EXPECT_TRUE(times_out(1ms, [&] { EXPECT_EQ(read(from.get(), far.data(), kLarge), -1); }));
  EXPECT_LT(mapped_pages(), before + 10 * kLarge / 4096);

  const auto outer = [](void* beyond) {
    EXPECT_TRUE(times_out(1ms, [] { uma_try([](void*) { sleep(1000); }, nullptr); }));
    peek(beyond);
  };
  EXPECT_NE(uma_try(outer, far.data() + kLarge), UMA_OK);
}

uint64_t* counted;
void count_remotely(int /*signal*/) { __atomic_fetch_add(counted, 1, __ATOMIC_SEQ_CST); }

TEST_F(Signals, HandlersRunDuringAWaitThatGoesOn) {
  counted = word_.data();
  const Handling handling(SIGALRM, count_remotely);
  alarm_in(5ms, 5ms);
  EXPECT_EQ(uma_wait_u64(counted, UMA_GE, 5, kDeadline / 1ns, nullptr), UMA_OK);
  alarm_in({});
}

TEST_F(Signals, AHandlerRunsWhileANodeIsStopped) {
  static pid_t node;
  node = fabric_.pid("node-1");
  check(add_one(word_.data()));
  const Handling handling(SIGALRM, [](int number) {
    kill(node, SIGCONT);
    jump_out(number);
  });
  kill(node, SIGSTOP);
  EXPECT_TRUE(is_jumped_out_of([&] {
    alarm_in(20ms);
    for (;;) check(add_one(word_.data()));
  }));
  expect_fabric_works();
}

char* guarded_page;

TEST_F(Signals, ABadPointerInACopyReachesTheHandler) {
  const Allocation<char> far(1, kBytes);
  auto* local = static_cast<char*>(
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  guarded_page = local + kBytes / 2;
  mprotect(guarded_page, 4096, PROT_NONE);
  const volatile size_t bytes = kBytes;
  const std::function<void()> copies[] = {
      [&] { std::memcpy(local, far.data(), bytes); },
      [&] { std::memcpy(far.data(), local, bytes); }, [&] { uma_put(far.data(), guarded_page, 8); },
      [&] { uma_put_signal(far.data(), guarded_page, 8, word_.data(), 1, UMA_SIGNAL_SET); }};
  for (const auto& copy : copies) {
    const Handling handling(SIGSEGV, jump_out);
    EXPECT_TRUE(is_jumped_out_of(copy));
    std::thread([&] { EXPECT_EQ(add_one(word_.data()), UMA_OK); }).join();
  }
  check(uma_memset(far.data(), 5, kBytes));
  const Handling mending(SIGSEGV, [](int) { mprotect(guarded_page, 4096, PROT_WRITE); });
  copies[0]();
  EXPECT_EQ(guarded_page[0], 5);
  munmap(local, kBytes);
}

TEST_F(Signals, QueuedOnesKeepTheirValuesAndOrder) {
  constexpr int kCount = 300;
  static std::array<int, kCount> values;
  static std::atomic<int> count;
  count = 0;
  struct sigaction action{};
  action.sa_sigaction = [](int, siginfo_t* info, void*) { values.at(count++) = info->si_int; };
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGRTMIN, &action, nullptr);
  const std::jthread sender([target = pthread_self()] {
    for (int value = 0; value < kCount; ++value) {
      pthread_sigqueue(target, SIGRTMIN, {.sival_int = value});
      if (value % 10 == 0) usleep(200);
    }
  });
  while (count < kCount) check(add_one(word_.data()));
  std::array<int, kCount> expected{};
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(values, expected);
}

TEST_F(Signals, ActionsAreReadBackAsTheyWereSet) {
  counted = word_.data();
  const Handling handling(SIGALRM, count_remotely, SA_RESETHAND);
  struct sigaction seen{};
  sigaction(SIGALRM, nullptr, &seen);
  EXPECT_EQ(seen.sa_handler, count_remotely);
  EXPECT_EQ(seen.sa_flags & (SA_SIGINFO | SA_RESETHAND), SA_RESETHAND);
  alarm_in(5ms);
  EXPECT_EQ(uma_wait_u64(counted, UMA_EQ, 1, kDeadline / 1ns, nullptr), UMA_OK);
  EXPECT_EQ(signal(SIGALRM, count_remotely), SIG_DFL);
  EXPECT_EQ(signal(SIGALRM, SIG_IGN), count_remotely);
}

}  // namespace
}  // namespace uma::test
