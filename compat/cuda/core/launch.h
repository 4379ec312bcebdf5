// Launching kernels: the GPU's limits, the arguments, and what a fault means.
#pragma once

#include "compat/cuda/core/module.h"
#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

inline constexpr uint32_t kPortableClusterBlocks = 8;
inline constexpr uint32_t kMaxClusterBlocks = 16;

struct LaunchRequest {
  ptx::Extent3 grid;
  ptx::Extent3 block;
  size_t shared_bytes;
  // A pointer to each argument, or a list of CU_LAUNCH_PARAM_ pairs.
  void** arguments;
  void** extra = nullptr;
  bool is_cooperative = false;
  std::span<const CUlaunchAttribute> attributes{};
};

WorkPointer make_launch(ContextPointer context, FunctionPointer function,
                        const LaunchRequest& request);
void launch_in(CUstream stream, FunctionPointer function, const LaunchRequest& request);
// In blocks. It is the kernel's own unless the attributes give one.
ptx::Extent3 cluster_of(const Function& function, std::span<const CUlaunchAttribute> attributes);

}  // namespace uma::cuda::api
