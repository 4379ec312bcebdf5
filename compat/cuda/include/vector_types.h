/* Short vectors, with CUDA's sizes and alignments, and dim3. */
#pragma once

#include "host_defines.h"

/* Applies X to each family's name and element type. */
/* clang-format off */
#define UMA_CUDA_VECTORS(X)                                                        \
  X(char, signed char) X(uchar, unsigned char) X(short, short)                     \
  X(ushort, unsigned short) X(int, int) X(uint, unsigned int) X(long, long)        \
  X(ulong, unsigned long) X(longlong, long long) X(ulonglong, unsigned long long)  \
  X(float, float) X(double, double)
/* clang-format on */

#define UMA_CUDA_VECTOR(name, T)                                                         \
  typedef struct name##1 { T x; }                                                        \
  name##1;                                                                               \
  typedef struct __align__(2 * sizeof(T)) name##2 { T x, y; }                            \
  name##2;                                                                               \
  typedef struct name##3 { T x, y, z; }                                                  \
  name##3;                                                                               \
  typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; } \
  name##4;
UMA_CUDA_VECTORS(UMA_CUDA_VECTOR)
#undef UMA_CUDA_VECTOR

typedef struct dim3 {
  unsigned int x, y, z;
#ifdef __cplusplus
  __host__ __device__ constexpr dim3(unsigned int vx = 1, unsigned int vy = 1, unsigned int vz = 1)
      : x(vx), y(vy), z(vz) {}
  __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __device__ constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
