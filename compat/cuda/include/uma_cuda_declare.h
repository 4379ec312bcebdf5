/* What the declarations of the runtime and driver APIs have in common. */
#ifndef UMA_CUDA_DECLARE_H
#define UMA_CUDA_DECLARE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define __UMA_DEFAULT(value) = value
#else
#define __UMA_DEFAULT(value)
#endif

/* A call for which stream 0 is the thread's own stream has a second entry point. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __UMA_STREAMED(name) __asm__(#name "_ptsz")
#else
#define __UMA_STREAMED(name)
#endif

#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st {
  char bytes[16];
} CUuuid;

#endif
