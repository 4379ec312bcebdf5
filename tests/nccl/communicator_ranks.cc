// Making communicators: several in a process, without blocking, by splitting and by shrinking.
#include <deque>

#include "tests/nccl/support.h"

namespace uma::test {
namespace {

using Communicators = OnWorld;

std::pair<int, int> place_in(ncclComm_t comm) {
  int rank = -1;
  int count = -1;
  EXPECT_NCCL(ncclCommUserRank(comm, &rank));
  EXPECT_NCCL(ncclCommCount(comm, &count));
  return {rank, count};
}

ncclConfig_t not_blocking() {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return config;
}

TEST_F(Communicators, SplitByColorAndKey) {
  ncclComm_t half = nullptr;
  ncclComm_t most = nullptr;
  EXPECT_NCCL(ncclGroupStart());
  EXPECT_NCCL(ncclCommSplit(comm, rank % 2, -rank, &half, nullptr));
  EXPECT_NCCL(ncclCommSplit(comm, rank == 0 ? NCCL_SPLIT_NOCOLOR : 9, 0, &most, nullptr));
  EXPECT_NCCL(ncclGroupEnd());
  EXPECT_EQ(sum_over(comm, 1), ranks);
  EXPECT_NCCL(ncclCommDestroy(std::exchange(comm, nullptr)));
  EXPECT_EQ(place_in(half), std::pair(1 - rank / 2, 2));
  EXPECT_EQ(sum_over(half, rank), 2 + rank % 2 * 2);
  EXPECT_EQ(most == nullptr, rank == 0);
  if (most != nullptr) {
    EXPECT_EQ(place_in(most), std::pair(rank - 1, 3));
    EXPECT_EQ(sum_over(most, rank), 6);
  }
  EXPECT_NCCL(ncclCommDestroy(half));
  EXPECT_NCCL(ncclCommDestroy(most));
  EXPECT_REFUSED(ncclCommDestroy(half), ncclInvalidArgument, "has been ended");
}

TEST_F(Communicators, ShrinkWithoutTheExcluded) {
  int excluded[] = {2, 0};
  ncclComm_t rest = nullptr;
  if (rank % 2 == 0) {
    EXPECT_REFUSED(ncclCommShrink(comm, excluded, 2, &rest, nullptr, 0), ncclInvalidArgument,
                   "the caller is excluded");
  } else {
    EXPECT_NCCL(ncclCommShrink(comm, excluded, 2, &rest, nullptr, NCCL_SHRINK_DEFAULT));
    EXPECT_EQ(place_in(rest), std::pair(rank / 2, 2));
    EXPECT_EQ(sum_over(rest, rank), 4);
  }
  EXPECT_EQ(sum_over(comm, 1), ranks);
  EXPECT_NCCL(ncclCommDestroy(rest));
}

TEST_F(Communicators, FormInTheBackground) {
  ncclConfig_t config = not_blocking();
  const ncclUniqueId id = shared_id();
  ncclComm_t late = nullptr;
  if (rank != 0) {
    int count = 0;
    EXPECT_EQ(ncclCommInitRankConfig(&late, ranks, id, rank, &config), ncclInProgress);
    EXPECT_EQ(state_after(late, ncclSuccess), ncclInProgress);
    EXPECT_REFUSED(ncclCommCount(late, &count), ncclInvalidArgument, "not ready");
  }
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  if (rank == 0) {
    EXPECT_EQ(ncclCommInitRankConfig(&late, ranks, id, rank, &config), ncclInProgress);
  }
  EXPECT_EQ(state_after(late, ncclInProgress), ncclSuccess);
  ncclComm_t alone = nullptr;
  EXPECT_EQ(ncclCommSplit(late, rank, 0, &alone, nullptr), ncclInProgress);
  EXPECT_EQ(state_after(late, ncclInProgress), ncclSuccess);
  EXPECT_EQ(state_after(alone, ncclInProgress), ncclSuccess);
  EXPECT_EQ(sum_over(alone, rank), rank);
  EXPECT_EQ(sum_over(late, 1), ranks);
  EXPECT_EQ(ncclCommFinalize(late), ncclInProgress);
  EXPECT_EQ(state_after(late, ncclInProgress), ncclSuccess);
  EXPECT_NCCL(ncclCommDestroy(late));
  EXPECT_NCCL(ncclCommDestroy(alone));
}

TEST_F(Communicators, OneThatCannotFormCanBeAborted) {
  ncclConfig_t config = not_blocking();
  const ncclUniqueId id = shared_id();
  ncclComm_t never = nullptr;
  EXPECT_EQ(ncclCommInitRankConfig(&never, ranks + 1, id, rank, &config), ncclInProgress);
  EXPECT_NCCL(ncclCommAbort(never));
}

TEST_F(Communicators, RanksThatDisagreeAllFail) {
  ncclComm_t bad = comm;
  EXPECT_EQ(ncclCommInitRank(&bad, ranks + rank / 3, shared_id(), rank), ncclInvalidUsage);
  EXPECT_EQ(bad, nullptr);
  EXPECT_EQ(ncclCommInitRank(&bad, ranks, shared_id(), rank / 2), ncclInvalidUsage);
  ncclUniqueId id{};
  ncclConfig_t config{};
  EXPECT_REFUSED(ncclCommInitRank(&bad, ranks, id, rank), ncclInvalidArgument, "is not from");
  EXPECT_REFUSED(ncclCommInitRank(&bad, ranks, id, ranks), ncclInvalidArgument, "the rank is 4");
  EXPECT_REFUSED(ncclCommInitRank(&bad, 4097, id, 0), ncclInvalidArgument, "1 to 4096 ranks");
  EXPECT_NCCL(ncclGetUniqueId(&id));
  EXPECT_REFUSED(ncclCommInitRankConfig(&bad, 1, id, 0, &config), ncclInvalidArgument,
                 "NCCL_CONFIG_INITIALIZER");
  EXPECT_NCCL(ncclCommInitRank(&bad, 1, id, 0));
  EXPECT_NCCL(ncclCommDestroy(bad));
  EXPECT_REFUSED(ncclCommInitRank(&bad, 1, id, 0), ncclInvalidUsage, "has been used");
}

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  EXPECT_CUDA(cudaMemGetInfo(&free, &total));
  return free;
}

// One process for each node of two GPUs.
TEST(Nodes, OneThreadDrivesEveryGpuOfItsNode) {
  EXPECT_CUDA(cudaSetDevice(0));
  const size_t free_before = free_bytes();
  ncclComm_t local[2] = {};
  ncclComm_t global[2] = {};
  const int reversed[] = {1, 0};
  EXPECT_NCCL(ncclCommInitAll(local, 2, reversed));
  ncclUniqueId ids[] = {shared_id(), shared_id()};
  EXPECT_NCCL(ncclGroupStart());
  for (const int device : {0, 1}) {
    EXPECT_CUDA(cudaSetDevice(device));
    EXPECT_NCCL(ncclCommInitRankScalable(&global[device], 2 * uma_size(), 2 * uma_rank() + device,
                                         2, ids, nullptr));
  }
  EXPECT_NCCL(ncclGroupEnd());
  {
    std::deque<Buffer<int>> data;
    for (const int device : {0, 1}) {
      int its_device = -1;
      EXPECT_NCCL(ncclCommCuDevice(local[1 - device], &its_device));
      EXPECT_EQ(its_device, device);
      EXPECT_CUDA(cudaSetDevice(device));
      data.emplace_back(Ints{device + 1, 10 + device, 0});
    }
    EXPECT_NCCL(ncclGroupStart());
    for (const int device : {0, 1}) {
      int* words = data[device].get();
      EXPECT_NCCL(ncclAllReduce(words, words, 1, ncclInt, ncclSum, global[device], nullptr));
      EXPECT_NCCL(ncclSend(words + 1, 1, ncclInt, device, local[1 - device], nullptr));
      EXPECT_NCCL(ncclRecv(words + 2, 1, ncclInt, device, local[1 - device], nullptr));
    }
    EXPECT_NCCL(ncclGroupEnd());
    for (const int device : {1, 0}) {
      EXPECT_CUDA(cudaSetDevice(device));
      EXPECT_EQ(data[device].read(), (Ints{3 * uma_size(), 10 + device, 11 - device}));
    }
  }
  for (ncclComm_t comm : {local[0], local[1], global[0], global[1]})
    EXPECT_NCCL(ncclCommDestroy(comm));
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  EXPECT_EQ(free_bytes(), free_before);
}

TEST(Nodes, TwoRanksCannotShareAGpu) {
  ncclComm_t comms[2] = {};
  const int twice[] = {1, 1};
  const int missing[] = {0, 2};
  EXPECT_REFUSED(ncclCommInitAll(comms, 2, twice), ncclInvalidUsage, "ranks 0 and 1 are both on");
  EXPECT_REFUSED(ncclCommInitAll(comms, 2, missing), ncclInvalidArgument, "no CUDA device 2");
}

}  // namespace
}  // namespace uma::test
