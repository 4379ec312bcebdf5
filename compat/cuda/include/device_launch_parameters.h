/* threadIdx, blockIdx, blockDim, gridDim and warpSize. */
#pragma once

#include "vector_types.h"

#if defined(__CUDA__) && defined(__clang__)
#include <__clang_cuda_builtin_vars.h>

#define UMA_CUDA_CONVERSIONS(Variable)                                        \
  __device__ inline Variable::operator dim3() const { return dim3(x, y, z); } \
  __device__ inline Variable::operator uint3() const { return uint3{x, y, z}; }
UMA_CUDA_CONVERSIONS(__cuda_builtin_threadIdx_t)
UMA_CUDA_CONVERSIONS(__cuda_builtin_blockIdx_t)
UMA_CUDA_CONVERSIONS(__cuda_builtin_blockDim_t)
UMA_CUDA_CONVERSIONS(__cuda_builtin_gridDim_t)
#undef UMA_CUDA_CONVERSIONS
#else
/* A host compiler may parse code that names them. */
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
extern const int warpSize;
#endif
