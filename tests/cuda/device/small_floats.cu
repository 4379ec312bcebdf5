// The small floating-point types in device code.
#include "tests/cuda/device/kernel_test.h"
#include "tests/cuda/device/small_floats.h"

namespace uma::test {
namespace {

template <class One>
__device__ unsigned short fused(const Trial& trial) {
  const auto value = [](unsigned short bits) { return __builtin_bit_cast(One, bits); };
  return __builtin_bit_cast(unsigned short, __hfma(value(trial.a), value(trial.b), value(trial.c)));
}

__global__ void try_all(Small type, Trial* trials) {
  Trial& trial = trials[blockIdx.x * blockDim.x + threadIdx.x];
  try_one(type, trial);
  trial.fused = type == Small::half ? fused<__half>(trial) : fused<__nv_bfloat16>(trial);
}

}  // namespace

bool try_on_device(Small type, std::vector<Trial>& trials) {
  const size_t bytes = trials.size() * sizeof(Trial);
  Trial* copy = nullptr;
  if (cudaMalloc(&copy, bytes) != cudaSuccess) return false;
  cudaMemcpy(copy, trials.data(), bytes, cudaMemcpyHostToDevice);
  try_all<<<trials.size() / 256, 256>>>(type, copy);
  cudaMemcpy(trials.data(), copy, bytes, cudaMemcpyDeviceToHost);
  cudaFree(copy);
  return cudaGetLastError() == cudaSuccess;
}

KERNEL_TEST(SmallFloats, InWarps) {
  const float lane = float(threadIdx.x);
  const __half2 pair = __shfl_xor_sync(~0U, __floats2half2_rn(lane, -lane), 1);
  assert(__low2float(pair) == float(threadIdx.x ^ 1) && __hbeq2(__lowhigh2highlow(pair), -pair));
  assert(__hlt2_mask(pair, __float2half2_rn(0)) == (threadIdx.x == 1 ? 0 : 0xFFFF0000));
  assert(float(hsqrt(__half(lane * lane))) == lane &&
         float(hexp2(__nv_bfloat16(lane))) == exp2f(lane));
  assert(float(__hfma_relu(__half(lane), __half(-1), __half(4))) == fmaxf(4 - lane, 0));
  auto* halves = reinterpret_cast<__half*>(words);
  auto* brains = reinterpret_cast<__nv_bfloat162*>(words + 1);
  atomicAdd(&halves[1], __half(lane));
  atomicAdd(brains, __floats2bfloat162_rn(1, -2));
  __syncwarp();
  assert(int(halves[0]) == 0 && int(__ldcg(&halves[1])) == 496 && __high2float(*brains) == -64);
  assert(float(__nv_fp8_e8m0(0.75F * exp2f(lane))) == exp2f(lane));
}

}  // namespace uma::test
