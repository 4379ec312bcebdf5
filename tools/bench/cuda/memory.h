// The CUDA calls that give the benchmarks their memory. Each function throws if a call fails.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <vector>

namespace uma::bench {

void check(cudaError_t error);
void check(CUresult result);

// Makes this rank's GPU the current device.
void choose_own_gpu();

// These sizes are multiples of kGranuleBytes.
inline constexpr size_t kGranuleBytes = 2 << 20;
CUmemGenericAllocationHandle create_exportable(size_t bytes);
void* map_for_device(CUmemGenericAllocationHandle memory, size_t bytes);

// Memory of a child process on the fabric's GPU `device`. It must be this process's first use of
// the fabric, and it ends by choosing this rank's GPU.
void* borrow_memory(const char* device, size_t bytes);

template <class T>
T* copy_to_device(const std::vector<T>& values) {
  void* copy = nullptr;
  check(cudaMalloc(&copy, values.size() * sizeof(T)));
  check(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return static_cast<T*>(copy);
}

template <class T>
void copy_back(std::vector<T>& values, const void* copy) {
  check(cudaMemcpy(values.data(), copy, values.size() * sizeof(T), cudaMemcpyDefault));
}

}  // namespace uma::bench
