/* NVTX's names for the runtime's objects. No tool listens, so they record nothing. */
#ifndef UMA_NVTOOLSEXTCUDART_H
#define UMA_NVTOOLSEXTCUDART_H

#include "nvToolsExt.h"

/* What cudaStream_t and cudaEvent_t point to. */
struct CUstream_st;
struct CUevent_st;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
static inline void nvtxNameCudaDeviceA(int device, const char* text) {}
static inline void nvtxNameCudaStreamA(struct CUstream_st* stream, const char* text) {}
static inline void nvtxNameCudaEventA(struct CUevent_st* event, const char* text) {}
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

#endif
