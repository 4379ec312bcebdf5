// Sends and receives, and groups in any order.
#include <algorithm>
#include <deque>
#include <functional>
#include <random>

#include "tests/nccl/support.h"

namespace uma::test {
namespace {

using Messages = OnWorld;

// More than a peer's slots hold, so that a send waits for its receive.
constexpr size_t kLong = 150'001;

TEST_F(Messages, ALoneSendMeetsALoneReceive) {
  for (const size_t count : {size_t{1}, kLong}) {
    const Buffer<int> data(pattern(rank, count));
    if (rank != 0) {
      EXPECT_NCCL(ncclRecv(data.get(), count, ncclInt, previous, comm, stream));
    }
    if (next != 0) {
      EXPECT_NCCL(ncclSend(data.get(), count, ncclInt, next, comm, stream));
    }
    EXPECT_TRUE(data.read() == pattern(0, count));
  }
}

TEST_F(Messages, ThoseWithOnePeerKeepTheirOrder) {
  constexpr int kMessages = 50;
  const Buffer<int> from(pattern(rank, kMessages));
  const Buffer<int> to(kMessages);
  EXPECT_NCCL(ncclGroupStart());
  for (int i = 0; i < kMessages; ++i) {
    EXPECT_NCCL(ncclSend(from.get() + i, 1, ncclInt, next, comm, stream));
    EXPECT_NCCL(ncclSend(nullptr, 0, ncclInt, next, comm, stream));
    EXPECT_NCCL(ncclRecv(to.get() + i, sizeof(int), ncclChar, previous, comm, stream));
  }
  EXPECT_NCCL(ncclGroupEnd());
  EXPECT_EQ(to.read(), pattern(previous, kMessages));
}

// Each rank shuffles its calls, and spreads them over streams in its own way.
TEST_F(Messages, AGroupEndsInAnyOrder) {
  ncclComm_t second = make_world();
  std::mt19937 random(rank);
  for (int round = 0; round < 4; ++round) {
    const auto any_stream = [&] { return random() % 2 == 0 ? stream : other_stream; };
    const auto count_of = [&](int from, int to) {
      return (from + to + round) % 3 == 0 ? kLong : 7;
    };
    std::vector<std::function<ncclResult_t()>> calls;
    std::deque<Buffer<int>> buffers;
    std::vector<std::pair<const Buffer<int>*, Ints>> expected;
    for (ncclComm_t each : {comm, second}) {
      const int salt = each == comm ? 0 : 100;
      const auto& sum = buffers.emplace_back(Ints{salt});
      expected.emplace_back(&sum, Ints{salt * ranks});
      calls.emplace_back([&, each] {
        return ncclAllReduce(sum.get(), sum.get(), 1, ncclInt, ncclSum, each, any_stream());
      });
      for (int peer = 0; peer < ranks; ++peer) {
        const auto& from = buffers.emplace_back(pattern(salt + rank, count_of(rank, peer)));
        const auto& to = buffers.emplace_back(count_of(peer, rank));
        expected.emplace_back(&to, pattern(salt + peer, count_of(peer, rank)));
        calls.emplace_back([&, each, peer] {
          return ncclSend(from.get(), count_of(rank, peer), ncclInt, peer, each, any_stream());
        });
        calls.emplace_back([&, each, peer] {
          return ncclRecv(to.get(), count_of(peer, rank), ncclInt, peer, each, any_stream());
        });
      }
    }
    std::ranges::shuffle(calls, random);
    EXPECT_NCCL(ncclGroupStart());
    EXPECT_NCCL(ncclGroupStart());
    for (const auto& call : calls) EXPECT_NCCL(call());
    EXPECT_NCCL(ncclGroupEnd());
    EXPECT_NCCL(ncclGroupEnd());
    for (const auto& [buffer, values] : expected) EXPECT_TRUE(buffer->read() == values);
  }
  EXPECT_NCCL(ncclCommDestroy(second));
}

// The legacy stream and a blocking one run their work one after the other.
TEST_F(Messages, AGroupMayUseTheLegacyStream) {
  ncclComm_t second = make_world();
  const Buffer<int> sums(Ints{1, 2});
  const auto reduce = [&](int which) {
    int* word = sums.get() + which;
    EXPECT_NCCL(ncclAllReduce(word, word, 1, ncclInt, ncclSum, which == 0 ? comm : second,
                              which == 0 ? nullptr : stream));
  };
  EXPECT_NCCL(ncclGroupStart());
  reduce(rank % 2);
  reduce(1 - rank % 2);
  EXPECT_NCCL(ncclGroupEnd());
  EXPECT_EQ(sums.read(), (Ints{ranks, 2 * ranks}));
  EXPECT_NCCL(ncclCommDestroy(second));
}

TEST_F(Messages, OutliveRanksThatAreDone) {
  const Buffer<int> data(Ints{rank});
  if (rank == 2) {
    EXPECT_NCCL(ncclSend(data.get(), 1, ncclInt, 1, comm, stream));
  }
  if (rank >= 2) {
    EXPECT_NCCL(ncclCommDestroy(std::exchange(comm, nullptr)));
  }
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  if (rank == 0) {
    EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 1, comm, stream));
  } else if (rank == 1) {
    usleep(250'000);  // rank 0 asks after its peer meanwhile
    EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 2, comm, stream));
    EXPECT_NCCL(ncclSend(data.get(), 1, ncclInt, 0, comm, stream));
  }
  EXPECT_EQ(data.read(), Ints{std::max(rank, 2)});
  if (rank < 2) {
    EXPECT_EQ(state_after(comm, ncclInProgress), ncclSuccess);
  }
}

}  // namespace
}  // namespace uma::test
