// Tests that are kernels, and check with assert(). GoogleTest is kept out of CUDA sources, which
// Clang reads twice.
#pragma once

#include <cuda_runtime.h>

namespace uma::test {

struct Shape {
  dim3 grid = 1;
  dim3 block = 32;
  bool is_cooperative = false;
  unsigned cluster = 1;
};

// Global memory that starts as zeros.
struct Scratch {
  alignas(16) unsigned words[4096];
  unsigned finished_threads;
};

bool add_kernel_test(const char* suite, const char* name, void (*kernel)(Scratch*), Shape shape);

// A different, well mixed value for each seed.
__host__ __device__ constexpr unsigned long long mixed(unsigned long long seed) {
  seed = (seed + 1) * 0x9E3779B97F4A7C15;
  seed = (seed ^ seed >> 31) * 0xD6E8FEB86659FD93;
  return seed ^ seed >> 29;
}

}  // namespace uma::test

#define KERNEL_TEST(suite, name, ...)                                                \
  __device__ void suite##name(unsigned* words);                                      \
  __global__ void suite##name##Kernel(uma::test::Scratch* scratch) {                 \
    suite##name(scratch->words);                                                     \
    atomicAdd(&scratch->finished_threads, 1);                                        \
  }                                                                                  \
  const bool suite##name##IsAdded =                                                  \
      uma::test::add_kernel_test(#suite, #name, suite##name##Kernel, {__VA_ARGS__}); \
  __device__ void suite##name([[maybe_unused]] unsigned* words)
