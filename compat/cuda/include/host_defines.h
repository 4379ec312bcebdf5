/* CUDA's keywords. A host compiler sees most of them as nothing. */
#pragma once

#if defined(__CUDA__) && defined(__clang__)
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __grid_constant__ __attribute__((grid_constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#ifdef __CUDA_ARCH__
#define __cluster_dims__(...) __attribute__((annotate("uma_cluster_dims", __VA_ARGS__)))
#else
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#endif
/* A variable that is both host and device code's. uma-nvcc gives the section's bounds to the
 * runtime, which has kernels use the host's copy. */
#ifdef __CUDA_ARCH__
#define __managed__ __attribute__((device))
#else
#define __managed__ __attribute__((device, section("uma_managed")))
#endif
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#endif

#define __maxnreg__(registers)
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __inline_hint__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __device_builtin__
#define __cudart_builtin__

#ifndef CUDARTAPI
#define CUDARTAPI
#endif
