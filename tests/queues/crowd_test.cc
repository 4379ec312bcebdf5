// Every kind of call, from 1,024 threads at once. scripts/sanitize runs these under TSan.
#include <barrier>
#include <thread>

#include "tests/faults/stopped.h"
#include "tests/queues/support.h"

namespace uma::test {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr unsigned kCrowd = 256;  // its cost for each lock and atomic grows with the threads
#else
constexpr unsigned kCrowd = 1024;
#endif

class Crowd : public testing::Test {
 protected:
  // Each thread gets its number, and all start together.
  static void run_all(const std::function<void(unsigned)>& body) {
    std::barrier start(kCrowd);
    std::vector<std::jthread> threads;
    threads.reserve(kCrowd);
    for (unsigned number = 0; number < kCrowd; ++number) {
      threads.emplace_back([&, number] {
        start.arrive_and_wait();
        EXPECT_NO_THROW(body(number)) << uma_last_error();
      });
    }
  }

  // So many threads can keep a daemon from its core for long.
  const Fabric fabric_{{"--nodes", "3", "--peer-timeout", "60"}};
  const Attached attached_{fabric_};
};

TEST_F(Crowd, AllocatesSharesAndFrees) {
  run_all([](unsigned number) {
    const Allocation<uint64_t> memory(static_cast<int>(number % 3), 1000, number / 3 % 4);
    const Allocation<uint64_t> again(memory.share());
    check(add_one(memory.data()));
    uint64_t seen = 0;
    check(uma_load_acquire_u64(again.data(), &seen));
    EXPECT_EQ(seen, 1);
  });
  EXPECT_TRUE(eventually([&] { return used_bytes(fabric_, 0) + used_bytes(fabric_, 1) == 0; }));
}

TEST_F(Crowd, CopiesBetweenEveryKindOfMemory) {
  constexpr size_t kEach = 70'000;
  const Multicast multicast({0, 1}, kEach);
  check(uma_memset(multicast.all, 7, kEach));
  const std::array<Allocation<char>, 4> kinds{{{0, kCrowd * kEach},
                                               {1, kCrowd * kEach},
                                               {2, kCrowd * kEach, UMA_POSTED},
                                               {1, kCrowd * kEach, UMA_CACHED}}};
  run_all([&](unsigned number) {
    char* first = &kinds[number % 4][number * kEach];
    char* second = &kinds[number / 4 % 4][number * kEach];
    check(uma_copy(first, multicast.all, kEach));
    check(uma_copy(second, first, kEach));
    std::string back(kEach, 0);
    check(uma_copy(back.data(), second, kEach));
    EXPECT_EQ(back.find_first_not_of(7), std::string::npos);
  });
}

TEST_F(Crowd, PostsAndFences) {
  const Allocation<uint64_t> words(1, kCrowd + 1, UMA_POSTED);
  const Multicast multicast({1, 2}, 64);
  run_all([&](unsigned number) {
    const uint64_t value = number;
    const uint32_t one = 1;
    check(uma_put_signal(&words[number], &value, sizeof value, &words[kCrowd], 1, UMA_SIGNAL_ADD));
    check(uma_multimem_reduce(multicast.all, &one, 1, UMA_U32, UMA_SUM));
    const OwnedQueue queue = make_queue();
    uint64_t seen = 0;
    const uma_piece piece{&words[number], &seen, sizeof seen};
    uma_ticket ticket = 0;
    check(uma_queue_gather(queue.get(), &piece, 1, &ticket));
    check(uma_queue_wait(queue.get(), ticket));
    EXPECT_EQ(seen, number);
  });
  uint32_t sum = 0;
  check(uma_multimem_load_reduce(&sum, multicast.all, 1, UMA_U32, UMA_SUM));
  EXPECT_EQ(sum, 2 * kCrowd);
  EXPECT_EQ(uma_wait_u64(&words[kCrowd], UMA_EQ, kCrowd, 0, nullptr), UMA_OK);
}

TEST_F(Crowd, PostingToAFrozenNodeLeavesTheOthersInReach) {
  const std::string data(64 << 10, 'x');
  const Allocation<char> far(1, data.size(), UMA_POSTED);
  const Allocation<uint64_t> word(2, 1);
  std::optional<Stopped> frozen(std::in_place, fabric_, "node-1");
  std::atomic<unsigned> posting{0};
  run_all([&](unsigned number) {
    ++posting;
    if (number != 0) return check(uma_put(far.data(), data.data(), data.size()));
    while (posting != kCrowd) std::this_thread::sleep_for(1ms);
    for (int turn = 0; turn < 100; ++turn) check(add_one(word.data()));
    frozen.reset();
  });
  EXPECT_EQ(uma_quiet(), UMA_OK) << uma_last_error();
}

TEST_F(Crowd, MeetsAtASwitchCounter) {
  uma_switch_counter counter;
  check(uma_switch_counter_create(&counter));
  run_all([&](unsigned) {
    check(uma_switch_counter_add(&counter, 1, nullptr));
    check(uma_switch_counter_wait(&counter, kCrowd, 100));
  });
}

TEST_F(Crowd, MeetsAtARemoteWordInAKernel) {
  constexpr uint64_t kRounds = 3;
  const Allocation<uint64_t> word(1, 1);
  const Stream stream;
  stream.launch_cooperative({kCrowd}, [&](const uma_block& block) {
    for (uint64_t round = 1; round <= kRounds; ++round) {
      check(uma_grid_sync(&block));
      check(add_one(word.data()));
      check(uma_wait_u64(word.data(), UMA_GE, round * kCrowd, 100'000'000'000, nullptr));
    }
  });
  EXPECT_EQ(uma_stream_synchronize(stream.get()), UMA_OK) << uma_last_error();
}

}  // namespace
}  // namespace uma::test
