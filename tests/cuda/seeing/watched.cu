// Kernels whose waits and remote bytes are known, for two ranks on two nodes.
//
// Usage: cuda_watched spin|meet|move
#include <string>

#include "examples/cuda/fabric.cuh"
#include "tests/cuda/seeing/watched.h"

using uma::test::kLoadedWords;
using uma::test::kStoredWords;

// Only the second warp of the second block stays.
__global__ void await_flag(const unsigned* flag) {
  if (blockIdx.x != 1 || threadIdx.x / 32 != 1) return;
  while (*static_cast<const volatile unsigned*>(flag) != 1) continue;  // the line that spins
}

// One thread polls for its block.
__global__ void await_flag_together(const volatile unsigned* flag) {
  __shared__ unsigned seen;
  for (unsigned value = 0; blockIdx.x == 1 && value != 1; __syncthreads()) {
    if (threadIdx.x == 32) seen = *flag;  // the line that polls
    __syncthreads();
    value = seen;
  }
}

__global__ void swap_words(unsigned* own, unsigned* peer) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kStoredWords) peer[i] = i;  // the line that stores
  if (i < kLoadedWords)
    own[kStoredWords + kLoadedWords + i] = peer[kStoredWords + i];  // the line that loads
}

int main(int argc, char** argv) {
  const Job job;
  const std::vector<unsigned*> words =
      allocate_on_all<unsigned>(job, kStoredWords + 2 * kLoadedWords);
  if (argc > 1 && std::string(argv[1]) == "move") {
    swap_words<<<kStoredWords / 256, 256>>>(words[job.rank], words[1 - job.rank]);
  } else if (job.rank == 1) {
    CHECK(cudaMemcpy(words[1], &uma::test::kFlagValue, sizeof(unsigned), cudaMemcpyDefault));
    std::printf("the flag is at %p\n", static_cast<void*>(words[1]));
    std::fflush(stdout);
    if (argc > 1 && std::string(argv[1]) == "meet") await_flag_together<<<2, 64>>>(words[1]);
    await_flag<<<2, 64>>>(words[1]);
  }
  CHECK(cudaDeviceSynchronize());
  return static_cast<int>(job.sum(0));
}
