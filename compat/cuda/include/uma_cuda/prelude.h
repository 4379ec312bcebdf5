// What every CUDA source sees before its first line. uma-nvcc includes it in both passes.
#pragma once

#define __CUDACC__ 1

#include <host_defines.h>

// Clang's and CCCL's headers ask for this macro, which is cuda.h's.
#define CUDA_VERSION 12080

// There is no profiler for its ranges to reach.
#ifndef CCCL_DISABLE_NVTX
#define CCCL_DISABLE_NVTX
#endif

// A kernel cannot launch another, even if its code is relocatable.
#ifndef CCCL_DISABLE_CDP
#define CCCL_DISABLE_CDP
#endif

// CCCL supports Clang, and decides here which compiler it has. Programs are told that it is nvcc.
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#include <cuda/std/__cccl/execution_space.h>
// It marks deduction guides with this, which Clang 22 refuses. What has no mark is the host's too.
#undef _CCCL_HOST
#define _CCCL_HOST
#endif
#define __NVCC__ 1

// Device overloads must be declared before the standard library makes its own constexpr.
#include <__clang_cuda_math_forward_declares.h>
// The order matters from here on.
#include <assert.h>
#include <cuda_runtime.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <new>
#include <type_traits>

// Without line information of their own, these functions' faults are shown at the caller's line.
#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))
#define UMA_CUDA_DEVICE static __device__ __forceinline__

// clang-format off
// For this version, Clang's SIMD intrinsics call libdevice, and need no video instructions.
#pragma push_macro("CUDA_VERSION")
#undef CUDA_VERSION
#define CUDA_VERSION 9000
#include <__clang_cuda_libdevice_declares.h>
#include "libdevice_exact.h"
#include "libdevice_composed.h"
#include "libdevice_packed.h"
#include <__clang_cuda_device_functions.h>
#pragma pop_macro("CUDA_VERSION")
#include <__clang_cuda_math.h>
#include <__clang_cuda_cmath.h>
#include <__clang_cuda_complex_builtins.h>
#include <device_launch_parameters.h>
#include "c_library.h"
#include "math_overloads.h"
#include "atomics.h"
#include "memory.h"
#include "warp.h"
#include "cluster.h"
#include "integers.h"
// clang-format on
#undef UMA_CUDA_IS
#undef UMA_CUDA_LIBDEVICE
#pragma clang attribute pop

#include "registration.h"
