/* make_int2, make_float4 and the like. */
#pragma once

#include "vector_types.h"

#define UMA_CUDA_MAKER(vector, parameters, ...)                           \
  static __inline__ __host__ __device__ vector make_##vector parameters { \
    vector made = {__VA_ARGS__};                                          \
    return made;                                                          \
  }
#define UMA_CUDA_MAKERS(name, T)                    \
  UMA_CUDA_MAKER(name##1, (T x), x)                 \
  UMA_CUDA_MAKER(name##2, (T x, T y), x, y)         \
  UMA_CUDA_MAKER(name##3, (T x, T y, T z), x, y, z) \
  UMA_CUDA_MAKER(name##4, (T x, T y, T z, T w), x, y, z, w)
UMA_CUDA_VECTORS(UMA_CUDA_MAKERS)
#undef UMA_CUDA_MAKERS
#undef UMA_CUDA_MAKER
