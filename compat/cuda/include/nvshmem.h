/* NVSHMEM on the UMA fabric. uma_nvshmem/routines.h has the routines that come in many forms. */
#pragma once

#include <cuda_runtime.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include <uma_nvshmem/host.h>
#ifdef __CUDACC__
#include <uma_nvshmem/device_collectives.h>
#include <uma_nvshmem/device_waits.h>
#endif
#include <uma_nvshmem/routines.h>
