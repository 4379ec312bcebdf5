// Barriers and switch counters order the writes around them.
#include <thread>

#include "tests/collective/ranks/support.h"

namespace uma::test {
namespace {

// Each rank puts to the next, calls `meet`, and at once checks what the one before it put.
template <class Meet>
void check_that_puts_land_first(Meet meet) {
  constexpr size_t kPutBytes = 150'000;
  std::vector<void*> buffers(size());
  ASSERT_OK(uma_alloc_all(UMA_WORLD, 2 * kPutBytes, UMA_POSTED, buffers.data()));
  for (size_t turn = 0; turn < 20; ++turn) {
    const Data data(kPutBytes, static_cast<std::byte>(turn + 1));
    const auto half_of = [&](size_t r) {
      return static_cast<std::byte*>(buffers[r % size()]) + turn % 2 * kPutBytes;
    };
    ASSERT_OK(uma_put(half_of(rank() + 1), data.data(), kPutBytes));
    ASSERT_OK(meet(turn));
    ASSERT_TRUE(Data(half_of(rank()), half_of(rank()) + kPutBytes) == data) << "turn " << turn;
  }
  ASSERT_OK(uma_free_all(UMA_WORLD, buffers.data()));
}

uma_switch_counter shared_counter() {
  uma_switch_counter counter{};
  if (rank() == 0) {
    EXPECT_EQ(uma_switch_counter_create(&counter), UMA_OK);
  }
  EXPECT_EQ(uma_broadcast(UMA_WORLD, &counter, &counter, sizeof counter, 0), UMA_OK);
  return counter;
}

TEST(Barrier, NeverOvertakesEarlierWrites) {
  check_that_puts_land_first([](size_t) { return uma_barrier(UMA_WORLD); });
}

TEST(Barrier, ArriveDoesNotWaitAndWaitDoes) {
  const uma_switch_counter arrived = shared_counter();
  // The last rank arrives only after the others have arrived and found the barrier closed.
  if (rank() + 1 == size()) ASSERT_OK(uma_switch_counter_wait(&arrived, size() - 1, -1));
  ASSERT_OK(uma_barrier_arrive(UMA_WORLD));
  ASSERT_EQ(uma_barrier(UMA_WORLD), UMA_ERROR_INVALID_ARGUMENT);
  if (rank() + 1 != size()) {
    ASSERT_EQ(uma_barrier_test(UMA_WORLD), UMA_ERROR_NOT_READY);
    ASSERT_OK(uma_switch_counter_add(&arrived, 1, nullptr));
  }
  ASSERT_OK(uma_barrier_wait(UMA_WORLD));
}

TEST(Barrier, ThreadsUseDifferentTeamsAtOnce) {
  std::array<uma_team, 3> teams{};
  for (uma_team& team : teams) ASSERT_OK(uma_team_split(UMA_WORLD, 0, 0, &team));
  std::vector<std::jthread> threads;
  threads.reserve(teams.size());
  for (const uma_team team : teams) {
    threads.emplace_back([team] {
      for (int turn = 0; turn < 50; ++turn) {
        int sum = 0;
        ASSERT_OK(uma_allreduce(team, &sum, &turn, 1, UMA_I32, UMA_SUM));
        ASSERT_EQ(sum, turn * uma_size());
      }
      ASSERT_OK(uma_team_destroy(team));
    });
  }
}

TEST(SwitchCounter, MakesABarrier) {
  const uma_switch_counter counter = shared_counter();
  check_that_puts_land_first([&](size_t turn) {
    const uma_status added = uma_switch_counter_add(&counter, 1, nullptr);
    return added != UMA_OK ? added : uma_switch_counter_wait(&counter, (turn + 1) * size(), 60);
  });
}

TEST(SwitchCounter, MoreThreadsMayWaitThanThereAreSlots) {
  constexpr uint64_t kThreads = 300;
  if (rank() != 0) return;
  uma_switch_counter counter{};
  ASSERT_OK(uma_switch_counter_create(&counter));
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      ASSERT_OK(uma_switch_counter_add(&counter, 1, nullptr));
      ASSERT_OK(uma_switch_counter_wait(&counter, kThreads, -1));
    });
  }
}

TEST(SwitchCounter, HandsOutEachTicketOnce) {
  constexpr uint64_t kEach = 50;
  const uma_switch_counter counter = shared_counter();
  std::vector<uint32_t> drawn(kEach * size());
  for (uint64_t i = 0, ticket = 0; i < kEach; ++i) {
    ASSERT_OK(uma_switch_counter_add(&counter, 1, &ticket));
    ++drawn.at(ticket);
  }
  ASSERT_OK(uma_allreduce(UMA_WORLD, drawn.data(), drawn.data(), drawn.size(), UMA_U32, UMA_SUM));
  ASSERT_EQ(drawn, std::vector<uint32_t>(drawn.size(), 1));
  uint64_t value = 0;
  ASSERT_OK(uma_switch_counter_read(&counter, &value));
  ASSERT_EQ(value, drawn.size());
  ASSERT_EQ(uma_switch_counter_wait(&counter, value + 1, 0.02), UMA_ERROR_TIMEOUT);
  ASSERT_OK(uma_barrier(UMA_WORLD));

  if (rank() == 0) ASSERT_OK(uma_switch_counter_destroy(&counter));
  ASSERT_EQ(uma_switch_counter_wait(&counter, value + 1, -1), UMA_ERROR_STALE_HANDLE);
  const uma_switch_counter forged{};
  ASSERT_EQ(uma_switch_counter_read(&forged, &value), UMA_ERROR_INVALID_HANDLE);
}

}  // namespace
}  // namespace uma::test
