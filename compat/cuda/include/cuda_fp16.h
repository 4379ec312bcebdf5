/* IEEE half precision: __half and __half2. */
#pragma once

#include "vector_functions.h"

#define __CUDA_FP16_TYPES_EXIST__

typedef struct __align__(2) __half_raw {
  unsigned short x;
} __half_raw;
typedef struct __align__(4) __half2_raw {
  unsigned short x, y;
} __half2_raw;

#ifdef __cplusplus
/* Programs lean on this header for <cstring>. */
#include <cstring>

#include "uma_cuda/small_float.h"

#define UMA_ONE __half
#define UMA_TWO __half2
#define UMA_ONE_RAW __half_raw
#define UMA_TWO_RAW __half2_raw
#define UMA_NAME(before, after) before##half##after
#define UMA_FORMAT __uma::Binary16
#define UMA_PTX "f16"
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define UMA_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define UMA_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define UMA_HAS_PAIR_OPERATORS
#endif
#include "uma_cuda/float16.h"

UMA_CUDA_ANYWHERE __half2 __half2half2(__half a) { return {a, a}; }

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

#define CUDART_INF_FP16 __ushort_as_half(0x7C00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7FFF)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3C00)
#endif
