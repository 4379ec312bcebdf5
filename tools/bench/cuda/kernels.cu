// The benchmarks' kernels, written as a first course in CUDA would: a thread for each element.
#include "tools/bench/cuda/kernels.h"
#include "tools/bench/cuda/work.h"

namespace uma::bench {
namespace {

constexpr unsigned kThreads = 256;

unsigned blocks_for(size_t count) {
  return static_cast<unsigned>((count + kThreads - 1) / kThreads);
}

__device__ unsigned element() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void nothing() {}

template <class T>
__global__ void copy(T* y, const T* x, unsigned count) {
  if (const unsigned i = element(); i < count) y[i] = x[i];
}

__global__ void loop(float* y, unsigned steps, unsigned count) {
  if (const unsigned i = element(); i < count) y[i] = static_cast<float>(stir(i, steps) >> 8);
}

__global__ void saxpy(float* y, const float* x, float factor, unsigned count) {
  if (const unsigned i = element(); i < count) y[i] += factor * x[i];
}

__global__ void gather(uint64_t* to, unsigned count, const uint64_t* from, unsigned words) {
  if (const unsigned i = element(); i < count) to[i] = from[scattered(i, words)];
}

__device__ unsigned load_acquire(const unsigned* word) {
  unsigned value;
  asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}

__device__ void meet(const AllReduce* own, AllReduce* every, unsigned arrivals) {
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("multimem.red.release.sys.global.add.u32 [%0], 1;" ::"l"(&every->arrivals)
                 : "memory");
    while (load_acquire(&own->arrivals) < arrivals) continue;
  }
  __syncthreads();
}

__global__ void allreduce(AllReduce* own, AllReduce* every, unsigned ranks, unsigned round) {
  meet(own, every, (2 * round + 1) * ranks);
  for (unsigned i = threadIdx.x; i < AllReduce::kCount; i += blockDim.x) {
    asm volatile("multimem.ld_reduce.relaxed.sys.global.add.f32 %0, [%1];"
                 : "=f"(own->output[i])
                 : "l"(&every->input[i])
                 : "memory");
  }
  meet(own, every, (2 * round + 2) * ranks);
}

}  // namespace

void launch_nothing() { nothing<<<1, 1>>>(); }

void launch_array_work(std::string_view name, float* y, const float* x, unsigned count) {
  const unsigned blocks = blocks_for(count);
  if (name == "copy") copy<<<blocks, kThreads>>>(y, x, count);
  if (name == "loop") loop<<<blocks, kThreads>>>(y, kLoopSteps, count);
  if (name == "saxpy") saxpy<<<blocks, kThreads>>>(y, x, kSaxpyFactor, count);
}

void launch_gather(uint64_t* to, unsigned count, const uint64_t* from, unsigned words) {
  gather<<<blocks_for(count), kThreads>>>(to, count, from, words);
}

void launch_stream(void* to, const void* from, size_t bytes) {
  const auto count = static_cast<unsigned>(bytes / sizeof(uint4));
  copy<<<blocks_for(count), kThreads>>>(static_cast<uint4*>(to), static_cast<const uint4*>(from),
                                        count);
}

void launch_allreduce(AllReduce* own, AllReduce* every, unsigned ranks, unsigned round) {
  allreduce<<<1, kThreads>>>(own, every, ranks, round);
}

}  // namespace uma::bench
