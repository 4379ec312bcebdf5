#include "tests/nccl/support.h"

#include <chrono>
#include <thread>

namespace uma::test {

ncclUniqueId shared_id() {
  ncclUniqueId id{};
  if (uma_rank() == 0) {
    EXPECT_NCCL(ncclGetUniqueId(&id));
  }
  EXPECT_EQ(uma_broadcast(UMA_WORLD, &id, &id, sizeof id, 0), UMA_OK);
  return id;
}

ncclComm_t make_world() {
  ncclComm_t comm = nullptr;
  EXPECT_NCCL(ncclCommInitRank(&comm, uma_size(), shared_id(), uma_rank()));
  return comm;
}

// The job's deadline ends a wait in vain.
ncclResult_t state_after(ncclComm_t comm, ncclResult_t passing) {
  ncclResult_t state = passing;
  while (ncclCommGetAsyncError(comm, &state) == ncclSuccess && state == passing)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return state;
}

Ints pattern(int seed, size_t count) {
  Ints values(count);
  for (size_t i = 0; i < count; ++i) values[i] = seed * 1'000'003 + static_cast<int>(i);
  return values;
}

int sum_over(ncclComm_t comm, int value) {
  const Buffer<int> word(Ints{value});
  EXPECT_NCCL(ncclAllReduce(word.get(), word.get(), 1, ncclInt, ncclSum, comm, nullptr));
  return word.read()[0];
}

}  // namespace uma::test

int main(int argc, char** argv) {
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  uma_device_info own{.size = sizeof own};
  if (uma_init() != UMA_OK || uma_device_query(uma_device(), &own) != UMA_OK)
    return std::fprintf(stderr, "%s\n", uma_last_error()), 1;
  if (cudaSetDevice(own.index) != cudaSuccess) return 1;
  const int failed = RUN_ALL_TESTS();
  std::fprintf(stderr, "a rank passed %d tests\n",
               testing::UnitTest::GetInstance()->successful_test_count());
  return failed;
}
