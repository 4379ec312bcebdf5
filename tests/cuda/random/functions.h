// The random functions, and what their text uses.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace uma::test {

struct RandomFunction {
  int seed;
  uint64_t (*on_host)(uint64_t thread);
  void (*kernel)(uint64_t* results);
};
std::vector<RandomFunction> random_functions();

#ifdef __CUDACC__
template <uint64_t (*kFunction)(uint64_t)>
__global__ void for_each_thread(uint64_t* results) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  results[thread] = kFunction(thread);
}

// NaNs are all alike, since their bits are not specified.
template <class T>
__host__ __device__ uint64_t fold(uint64_t hash, T value) {
  uint64_t bits = 0;
  if (value == value) __builtin_memcpy(&bits, &value, sizeof value);
  hash = (hash ^ bits) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}
template <class T>
__host__ __device__ T divisor(T value) {
  return value == 0 || value == static_cast<T>(-1) ? 3 : value;
}
__host__ __device__ inline int64_t whole(double value) {
  return std::fabs(value) < 1e18 ? static_cast<int64_t>(value) : 0;
}
__host__ __device__ __noinline__ inline uint64_t apart(uint64_t x, uint64_t y) {
  return x % 4 == 0 ? y : apart(x - 1, y * 3) ^ x;
}
#endif

}  // namespace uma::test
