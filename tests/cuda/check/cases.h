// Small CUDA programs that each have one bug, and a fixed form.
//
// A comment "NAME: first" or "NAME: last" marks a line that the finding must have in that step.
#pragma once

#include <cuda_runtime.h>

#define CASE(name)                                                  \
  static void name##_case(bool fixed);                              \
  static const bool name##_is_known = add_case(#name, name##_case); \
  static void name##_case(bool fixed)

bool add_case(const char* name, void (*run)(bool fixed));

// They end the program unless it is true, or a success.
void require(bool holds, int line = __builtin_LINE());
inline void must(int error, int line = __builtin_LINE()) { require(error == 0, line); }

template <class T = int>
T* unwritten(size_t count) {
  T* memory = nullptr;
  must(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <class T = int>
T* zeros(size_t count) {
  T* memory = unwritten<T>(count);
  must(cudaMemset(memory, 0, count * sizeof(T)));
  must(cudaDeviceSynchronize());
  return memory;
}
