// The ranks' part in job_test.cc, which reads what they print.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

using Job = CudaTest;

TEST(JobDevices, AreListed) {
  int count = -1;
  std::printf("%s:", cudaGetErrorName(cudaGetDeviceCount(&count)));
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    OK(cudaGetDeviceProperties(&properties, device));
    std::printf(" %d", properties.multiGpuBoardGroupID);
    EXPECT_EQ(properties.multiProcessorCount, std::getenv("UMA_CUDA_SMS") != nullptr ? 3 : 132);
  }
  std::printf(".\n");
}

TEST_F(Job, RankZeroSpinsOnAnotherNodesMemory) {
  const CUmemAllocationProp properties = on_device(device_, CU_MEM_HANDLE_TYPE_FABRIC);
  CUmemGenericAllocationHandle memory = 0;
  CUmemFabricHandle handle{};
  if (uma_rank() == 1) {
    OK(cuMemCreate(&memory, kChunk, &properties, 0));
    OK(cuMemExportToShareableHandle(&handle, memory, CU_MEM_HANDLE_TYPE_FABRIC, 0));
  }
  OK(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 1));
  if (uma_rank() == 1)
    for (;;) pause();
  OK(cuMemImportFromShareableHandle(&memory, &handle, CU_MEM_HANDLE_TYPE_FABRIC));
  OK(launch("await", map(memory, device_), 1));
  std::fprintf(stderr, "launched\n");
  const cudaError_t first = cudaDeviceSynchronize();
  std::fprintf(stderr, "ended with %s, then %s\n", cudaGetErrorName(first),
               cudaGetErrorName(cudaFree(nullptr)));
}

TEST_F(Job, ALaunchReturnsTheFaultOfItsKernel) {
  EXPECT_EQ(launch("count", nullptr, 0), cudaErrorIllegalAddress);
}

TEST_F(Job, AStreamWaitsForEver) {
  OK(cuStreamWaitValue32(nullptr, address(allocate()), 77, CU_STREAM_WAIT_VALUE_EQ));
  std::fprintf(stderr, "ended with %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

TEST_F(Job, RankZeroVanishesBeforeItsEventIsDone) {
  cudaEvent_t event = new_event(cudaEventInterprocess | cudaEventDisableTiming);
  cudaIpcEventHandle_t handle{};
  OK(cudaIpcGetEventHandle(&handle, event));
  OK(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 0));
  if (uma_rank() == 0) {
    OK(launch("await", allocate(), 1));
    OK(cudaEventRecord(event));
  } else {
    OK(cudaIpcOpenEventHandle(&event, handle));
  }
  OK(uma_barrier(UMA_WORLD));
  if (uma_rank() == 1)
    std::fprintf(stderr, "ended with %s\n", cudaGetErrorName(cudaEventSynchronize(event)));
  std::_Exit(0);
}

TEST_F(Job, TheProcessExitsWhileAKernelSpins) {
  OK(launch("await", allocate(), 1));
  std::exit(HasFailure() ? 1 : 0);
}

}  // namespace
}  // namespace uma::test
