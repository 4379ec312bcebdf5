/* NVTX's names for the runtime's objects. No tool listens, so they record nothing. */
#ifndef UMA_NVTOOLSEXTCUDART_H
#define UMA_NVTOOLSEXTCUDART_H

#include "../driver_types.h"
#include "nvToolsExt.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
static inline void nvtxNameCudaDeviceA(int device, const char* text) {}
static inline void nvtxNameCudaStreamA(cudaStream_t stream, const char* text) {}
static inline void nvtxNameCudaEventA(cudaEvent_t event, const char* text) {}
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

#endif
