// The runtime's ways to describe a copy or a grid, which streams and graphs share.
#pragma once

#include "compat/cuda/core/copies.h"
#include "compat/cuda/core/launch.h"

namespace uma::cuda::api {

inline ptx::Extent3 extent_of(const dim3& size) { return {size.x, size.y, size.z}; }

Copy describe_copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
Copy describe_copy(const cudaMemcpy3DParms& parameters);

}  // namespace uma::cuda::api
