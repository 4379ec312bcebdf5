// Aborts, mistakes that show only when operations run, and the loss of ranks and nodes.
#include <thread>

#include "tests/nccl/support.h"

namespace uma::test {
namespace {

class Failures : public OnWorld {
 protected:
  void abort() {
    EXPECT_NCCL(ncclCommAbort(std::exchange(comm, nullptr)));
    EXPECT_CUDA(cudaStreamSynchronize(stream));
    EXPECT_CUDA(cudaStreamSynchronize(other_stream));
  }

  // The stream must not pass for done.
  void expect_failure(ncclResult_t result, const char* text) {
    EXPECT_EQ(state_after(comm, ncclSuccess), result);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, ncclGetLastError(comm));
    EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  }

  ncclResult_t all_reduce(size_t count = 1) {
    return ncclAllReduce(data.get(), data.get(), count, ncclInt, ncclSum, comm, stream);
  }

  const Buffer<int> data{2};
};

TEST_F(Failures, AnAbortFreesStreamsThatWaitForOtherRanks) {
  if (rank == 0) {
    EXPECT_NCCL(all_reduce());
    EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 3, comm, other_stream));
    std::thread waiter([this] { EXPECT_CUDA(cudaStreamSynchronize(stream)); });
    usleep(20'000);
    abort();
    waiter.join();
  }
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  if (rank == 0) return;
  EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 0, comm, stream));
  expect_failure(ncclRemoteError, "rank 0 has ended");
  EXPECT_EQ(all_reduce(), ncclRemoteError);
  abort();
}

TEST_F(Failures, ARevokedCommunicatorCanBeSplit) {
  if (rank != 0) {
    EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 0, comm, stream));
    expect_failure(ncclRemoteError, "aborted at rank 0");
  }
  EXPECT_NCCL(ncclCommRevoke(comm, NCCL_REVOKE_DEFAULT));
  EXPECT_CUDA(cudaStreamSynchronize(stream));
  EXPECT_NE(all_reduce(), ncclSuccess);
  ncclComm_t fresh = nullptr;
  EXPECT_NCCL(ncclCommSplit(comm, 0, 0, &fresh, nullptr));
  EXPECT_EQ(sum_over(fresh, 1), ranks);
  EXPECT_NCCL(ncclCommDestroy(fresh));
}

TEST_F(Failures, CollectivesThatDifferAreAnError) {
  EXPECT_NCCL(all_reduce(rank == 1 ? 2 : 1));
  // A rank may hear first that another has given up.
  const ncclResult_t state = state_after(comm, ncclSuccess);
  int mismatches = state == ncclInvalidUsage ? 1 : 0;
  EXPECT_EQ(uma_allreduce(UMA_WORLD, &mismatches, &mismatches, 1, UMA_I32, UMA_SUM), UMA_OK);
  EXPECT_GT(mismatches, 0);
  abort();
}

TEST_F(Failures, AMessageOfAnotherSizeIsAnError) {
  if (rank == 0) {
    EXPECT_NCCL(ncclSend(data.get(), 2, ncclInt, 3, comm, stream));
    EXPECT_CUDA(cudaStreamSynchronize(stream));
  } else if (rank == 3) {
    EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 0, comm, stream));
    expect_failure(ncclInvalidUsage, "rank 0 sends 8 bytes to rank 3, which expects 4");
  }
  abort();
}

TEST_F(Failures, NobodyWritesABufferAfterItsAbort) {
  constexpr size_t kEach = 150'001;  // more than a peer's slots hold
  const Buffer<int> from(pattern(1, kEach * ranks));
  const Buffer<int> to(kEach * ranks);
  EXPECT_NCCL(ncclAlltoAll(from.get(), to.get(), rank == 0 ? kEach : 0, ncclInt, comm, stream));
  if (rank == 0) {
    usleep(20'000);
    abort();
    to.write(Ints(kEach * ranks));
  }
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  if (rank != 0) {
    EXPECT_NCCL(ncclAlltoAll(from.get(), to.get(), kEach, ncclInt, comm, stream));
    EXPECT_EQ(state_after(comm, ncclSuccess), ncclRemoteError);
    abort();
  }
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  EXPECT_TRUE(rank != 0 || to.read() == Ints(kEach * ranks));
}

// The first rank, which invites the others, comes last in one round and first in the other.
TEST_F(Failures, AShrinkFollowsASplitThatFailed) {
  int gone = ranks - 1;
  if (rank == gone) abort();
  for (const int late : {0, 1}) {
    ncclComm_t child = nullptr;
    for (const bool is_late : {false, true}) {
      EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
      if (rank == gone || (rank == late) != is_late) continue;
      EXPECT_NE(ncclCommSplit(comm, 0, 0, &child, nullptr), ncclSuccess);
    }
    if (rank == gone) continue;
    EXPECT_NCCL(ncclCommShrink(comm, &gone, 1, &child, nullptr, NCCL_SHRINK_ABORT));
    EXPECT_EQ(sum_over(child, 1), gone);
    EXPECT_NCCL(ncclCommDestroy(child));
  }
}

TEST_F(Failures, AnAbortFailsTheCallThatFormsTheCommunicator) {
  ncclUniqueId id{};
  ncclComm_t never = nullptr;
  EXPECT_NCCL(ncclGetUniqueId(&id));
  EXPECT_NCCL(ncclGroupStart());
  EXPECT_NCCL(ncclCommInitRank(&never, 2, id, 0));
  std::thread watchdog([handle = never] { EXPECT_NCCL(ncclCommAbort(handle)); });
  EXPECT_REFUSED(ncclGroupEnd(), ncclInvalidUsage, "aborted before it was formed");
  watchdog.join();
  EXPECT_EQ(never, nullptr);
}

// Each of the rest needs a job of its own.
using Last = Failures;

TEST_F(Last, AProgramThatNeverAsksGetsACudaError) {
  if (rank == 1) _exit(0);
  EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 1, comm, stream));
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorLaunchFailure);
  EXPECT_REFUSED(ncclCommDestroy(std::exchange(comm, nullptr)), ncclRemoteError,
                 "rank 1 has ended");
}

TEST_F(Last, AProgramThatWasToldMayTakeItsTime) {
  if (rank == 1) _exit(0);
  EXPECT_NCCL(ncclRecv(data.get(), 1, ncclInt, 1, comm, stream));
  EXPECT_EQ(ncclCommFinalize(comm), ncclRemoteError);
  usleep(3'500'000);
  abort();
}

// The communicator has a rank more than the job, so it waits. Rank 1 dies once all show as waiting.
TEST_F(Last, ADeathEndsTheWaitForANewCommunicator) {
  const ncclUniqueId id = shared_id();
  if (rank == 1) {
    std::thread([] {
      while (std::system("uma status --waits | grep -c 'new communicator' | grep -qx 4") != 0)
        usleep(50'000);
      _exit(0);
    }).detach();
  }
  ncclComm_t never = nullptr;
  EXPECT_REFUSED(ncclCommInitRank(&never, ranks + 1, id, rank), ncclRemoteError, "rank 1 has gone");
}

// The traffic sets off the loss of the last rank's node.
TEST_F(Last, SurvivorsOfALostNodeShrinkAndGoOn) {
  constexpr size_t kCount = 50'000;
  const Buffer<int> block(kCount);
  ncclResult_t state = ncclSuccess;
  while (state == ncclSuccess) {
    state = ncclAllReduce(block.get(), block.get(), kCount, ncclInt, ncclSum, comm, stream);
    while (state == ncclSuccess && cudaStreamQuery(stream) == cudaErrorNotReady) {
      EXPECT_NCCL(ncclCommGetAsyncError(comm, &state));
      usleep(500);
    }
  }
  int lost = ranks - 1;
  if (rank == lost) _exit(0);
  EXPECT_EQ(state, ncclRemoteError);
  std::fprintf(stderr, "rank %d heard: %s\n", rank, ncclGetLastError(comm));
  ncclComm_t rest = nullptr;
  EXPECT_NCCL(ncclCommShrink(comm, &lost, 1, &rest, nullptr, NCCL_SHRINK_ABORT));
  abort();
  EXPECT_EQ(sum_over(rest, 1), lost);
  EXPECT_NCCL(ncclCommDestroy(rest));
}

}  // namespace
}  // namespace uma::test
