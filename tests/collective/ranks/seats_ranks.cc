// Teams in which one process holds several seats, each on a thread and a GPU of its own.
#include <uma/interop.h>

#include <barrier>
#include <cstring>
#include <functional>
#include <numeric>
#include <thread>

#include "tests/collective/ranks/support.h"

namespace uma::test {
namespace {

constexpr int kSeats = 2;  // of each process

// An all-gather among all processes' threads. One thread of each makes the job's call.
class Meeting {
 public:
  int exchange(int seat, void* all, const void* own, size_t bytes) {
    if (seat == 0) {
      own_.resize(kSeats * bytes);
      all_.resize(kSeats * bytes * size());
    }
    barrier_.arrive_and_wait();
    std::memcpy(&own_[seat * bytes], own, bytes);
    barrier_.arrive_and_wait();
    if (seat == 0) status_ = uma_allgather(UMA_WORLD, all_.data(), own_.data(), own_.size());
    barrier_.arrive_and_wait();
    std::memcpy(all, all_.data(), all_.size());
    barrier_.arrive_and_wait();
    return status_;
  }

 private:
  std::barrier<> barrier_{kSeats};
  Data own_;
  Data all_;
  uma_status status_ = UMA_OK;
};

struct Seat {
  Meeting& meeting;
  int index;
  int rank = uma_rank() * kSeats + index;
  int ranks = uma_size() * kSeats;
  uma_team team = UMA_NO_TEAM;
};

void on_each_seat(const std::function<void(Seat&)>& body) {
  uma_probe_info node{.size = sizeof node};
  ASSERT_OK(uma_probe(&node));
  Meeting meeting;
  const auto play = [&](int index) {
    Seat seat{meeting, index};
    const auto exchange = [](void* all, const void* own, size_t bytes, void* argument) {
      Seat& self = *static_cast<Seat*>(argument);
      return self.meeting.exchange(self.index, all, own, bytes);
    };
    ASSERT_OK(uma_set_device(node.first_device + index));
    ASSERT_OK(uma_team_create(seat.rank, seat.ranks, exchange, &seat, &seat.team));
    body(seat);
    ASSERT_OK(uma_team_destroy(seat.team));
  };
  std::array<std::jthread, kSeats> threads;
  for (int index = 0; index < kSeats; ++index) threads[index] = std::jthread(play, index);
}

void expect_members(uma_team team, int own, const std::vector<int>& members) {
  std::vector<int> all(uma_team_size(team));
  ASSERT_OK(uma_allgather(team, all.data(), &own, sizeof own));
  EXPECT_EQ(all, members);
}

TEST(Seats, EachHasItsOwnPartInACollective) {
  on_each_seat([](Seat& seat) {
    constexpr size_t kCount = 30'000;
    for (const uma_algorithm algorithm : {UMA_ALGORITHM_SWITCH, UMA_ALGORITHM_RING}) {
      ASSERT_OK(uma_team_set_allreduce(seat.team, algorithm));
      std::vector<int> values(kCount, 1 << seat.rank);
      ASSERT_OK(uma_allreduce(seat.team, values.data(), values.data(), kCount, UMA_I32, UMA_SUM));
      EXPECT_EQ(values, std::vector<int>(kCount, (1 << seat.ranks) - 1));
    }
    constexpr size_t kBytes = 100'000;
    Data sent;
    Data expected;
    for (int other = 0; other < seat.ranks; ++other) {
      append(sent, block(seat.rank, other, kBytes));
      append(expected, block(other, seat.rank, kBytes));
    }
    Data received(sent.size());
    ASSERT_OK(uma_alltoall(seat.team, received.data(), sent.data(), kBytes));
    EXPECT_TRUE(received == expected);
  });
}

TEST(Seats, EachHasItsOwnMemory) {
  on_each_seat([](Seat& seat) {
    std::vector<void*> parts(seat.ranks);
    ASSERT_OK(uma_alloc_all(seat.team, sizeof(int), UMA_DIRECT, parts.data()));
    ASSERT_OK(uma_copy(parts[(seat.rank + 1) % seat.ranks], &seat.rank, sizeof seat.rank));
    ASSERT_OK(uma_barrier(seat.team));
    EXPECT_EQ(*static_cast<int*>(parts[seat.rank]), (seat.rank + seat.ranks - 1) % seat.ranks);
    ASSERT_OK(uma_free_all(seat.team, parts.data()));

    void* local = nullptr;
    void* every = nullptr;
    ASSERT_OK(uma_multicast_alloc(seat.team, 16, &local, &every));
    *static_cast<int*>(local) = 1 << seat.rank;
    ASSERT_OK(uma_barrier(seat.team));
    int sum = 0;
    ASSERT_OK(uma_multimem_load_reduce(&sum, every, 1, UMA_I32, UMA_SUM));
    EXPECT_EQ(sum, (1 << seat.ranks) - 1);
    ASSERT_OK(uma_multicast_free(seat.team, local, every));
  });
}

TEST(Seats, TheySplitApart) {
  on_each_seat([](Seat& seat) {
    uma_team reversed = UMA_NO_TEAM;
    ASSERT_OK(uma_team_split(seat.team, 0, -seat.rank, &reversed));
    std::vector<int> members(seat.ranks);
    std::iota(members.rbegin(), members.rend(), 0);
    expect_members(reversed, seat.rank, members);
    EXPECT_EQ(uma_team_translate(seat.team, seat.rank, reversed), uma_team_rank(reversed));
    EXPECT_EQ(uma_team_translate(seat.team, seat.rank, UMA_WORLD), uma_rank());
    ASSERT_OK(uma_team_destroy(reversed));
  });
}

TEST(Seats, OneLeavesAndItsProcessStays) {
  on_each_seat([](Seat& seat) {
    if (seat.rank == 0) return;
    EXPECT_EQ(uma_barrier(seat.team), UMA_ERROR_RANK_LOST);
    uma_team rest = UMA_NO_TEAM;
    ASSERT_OK(uma_team_shrink(seat.team, &rest));
    EXPECT_EQ(uma_team_rank(rest), seat.rank - 1);
    std::vector<int> members(seat.ranks - 1);
    std::iota(members.begin(), members.end(), 1);
    expect_members(rest, seat.rank, members);
    ASSERT_OK(uma_team_destroy(rest));
  });
}

// The fabric of these tests has `--gpu gb200 --hbm 1GiB`, and a pool.
TEST(Seats, TheProbeDescribesTheNodesGpus) {
  uma_probe_info info{.size = sizeof info};
  ASSERT_OK(uma_probe(&info));
  EXPECT_EQ(info.nodes * info.gpus, uma_device_count());
  EXPECT_EQ(info.first_device, info.node * info.gpus);
  EXPECT_EQ(info.model, UMA_GPU_GB200);
  EXPECT_EQ(info.capacity, uint64_t{1} << 30);

  uma_probe_info released{.size = offsetof(uma_probe_info, nodes), .nodes = 77};
  ASSERT_OK(uma_probe(&released));
  EXPECT_EQ(released.node, info.node);
  EXPECT_EQ(released.nodes, 77);
}

}  // namespace
}  // namespace uma::test
