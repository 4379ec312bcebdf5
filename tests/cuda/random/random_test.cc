// Kernels give what the same C++ gives on the host.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include "tests/cuda/random/functions.h"

namespace uma::test {
namespace {

TEST(RandomKernels, AgreeWithTheHost) {
  constexpr unsigned kBlocks = 5;
  constexpr unsigned kThreads = 100;
  std::vector<uint64_t> results(size_t{kBlocks} * kThreads);
  const size_t bytes = results.size() * sizeof results[0];
  void* on_device = nullptr;
  ASSERT_EQ(cudaMalloc(&on_device, bytes), cudaSuccess);
  for (const RandomFunction& function : random_functions()) {
    SCOPED_TRACE("seed " + std::to_string(function.seed));
    void* arguments[] = {static_cast<void*>(&on_device)};
    ASSERT_EQ(cudaLaunchKernel(function.kernel, kBlocks, kThreads, arguments), cudaSuccess);
    ASSERT_EQ(cudaMemcpy(results.data(), on_device, bytes, cudaMemcpyDefault), cudaSuccess);
    for (size_t thread = 0; thread < results.size(); ++thread)
      ASSERT_EQ(results[thread], function.on_host(thread)) << "thread " << thread;
  }
}

}  // namespace
}  // namespace uma::test
