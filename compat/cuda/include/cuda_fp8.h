/* Floating-point types of 8 bits, alone and in twos and fours. They only convert. */
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"
#include "device_types.h"

#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

#ifdef __cplusplus
#include "uma_cuda/float8_conversions.h"
#include "uma_cuda/float8_types.h"
#endif
