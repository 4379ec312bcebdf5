/* A float's upper 16 bits: __nv_bfloat16 and __nv_bfloat162. */
#pragma once

#include "cuda_fp16.h"
#include "vector_functions.h"

#define __CUDA_BF16_TYPES_EXIST__

typedef struct __align__(2) __nv_bfloat16_raw {
  unsigned short x;
} __nv_bfloat16_raw;
typedef struct __align__(4) __nv_bfloat162_raw {
  unsigned short x, y;
} __nv_bfloat162_raw;

#ifdef __cplusplus
#include "uma_cuda/small_float.h"

#define UMA_ONE __nv_bfloat16
#define UMA_TWO __nv_bfloat162
#define UMA_ONE_RAW __nv_bfloat16_raw
#define UMA_TWO_RAW __nv_bfloat162_raw
#define UMA_NAME(before, after) before##bfloat16##after
#define UMA_FORMAT __uma::Brain16
#define UMA_PTX "bf16"
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define UMA_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define UMA_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define UMA_HAS_PAIR_OPERATORS
#endif
#include "uma_cuda/float16.h"

UMA_CUDA_ANYWHERE __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 a) { return {a, a}; }

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3F80)
#endif
