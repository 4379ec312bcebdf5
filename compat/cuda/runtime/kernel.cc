// The runtime's calls that launch and describe kernels.
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/images.h"
#include "compat/cuda/runtime/descriptions.h"
#include "compat/cuda/runtime/twins.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

FunctionPointer current_function(const void* kernel) {
  return function_for(*current_context(), kernel);
}

CUfunction handle_for(const void* kernel) { return current_function(kernel)->as<CUfunction>(); }

LaunchRequest request_of(const cudaLaunchConfig_t& config, void** arguments) {
  return {extent_of(config.gridDim),
          extent_of(config.blockDim),
          config.dynamicSmemBytes,
          arguments,
          nullptr,
          false,
          array_of(twin<CUlaunchAttribute>(config.attrs), config.numAttrs)};
}

int resident_blocks(const Function& function, const LaunchRequest& request) {
  const uint64_t threads = uint64_t{request.block[0]} * request.block[1] * request.block[2];
  return function.occupancy(static_cast<int>(std::min<uint64_t>(threads, INT_MAX)),
                            request.shared_bytes) *
         this_node().multiprocessors;
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return runtime_call([&] {
    launch_in(stream, current_function(kernel),
              {extent_of(grid), extent_of(block), shared_bytes, arguments});
  });
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return runtime_call([&] {
    launch_in(stream, current_function(kernel),
              {extent_of(grid), extent_of(block), shared_bytes, arguments, nullptr, true});
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  return runtime_call([&] {
    launch_in(given(config).stream, current_function(kernel), request_of(given(config), arguments));
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call([&] {
    const FunctionPointer function = current_function(kernel);
    const auto get = [&](CUfunction_attribute which) { return function->attribute(which); };
    given(attributes) = {
        .sharedSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
        .maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
        .ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION),
        .binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
        .maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
        .requiredClusterWidth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
        .requiredClusterHeight = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
        .requiredClusterDepth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH),
        .clusterSchedulingPolicyPreference =
            get(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
        .nonPortableClusterSizeAllowed = get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)};
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call([&] {
    current_function(kernel)->set_attribute(static_cast<CUfunction_attribute>(attribute), value);
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache config) {
  return runtime_call(
      [&] { return cuFuncSetCacheConfig(handle_for(kernel), static_cast<CUfunc_cache>(config)); });
}

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  return runtime_call([&] { return cuFuncGetName(name, handle_for(kernel)); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  return runtime_call([&] { given(function) = handle_for(kernel); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes) {
  return runtime_call(
      [&] { given(blocks) = current_function(kernel)->occupancy(threads, shared_bytes); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned int flags) {
  return runtime_call([&] {
    require_flags(flags, cudaOccupancyDisableCachingOverride);
    given(blocks) = current_function(kernel)->occupancy(threads, shared_bytes);
  });
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, const void* kernel,
                                                      int blocks, int threads) {
  return runtime_call([&] {
    const FunctionPointer function = current_function(kernel);
    require(blocks > 0 && function->occupancy(threads, 0) >= blocks,
            "that many such blocks do not fit on a multiprocessor");
    const int share =
        ((kMaxBlockSharedBytes + kReservedSharedBytes) / blocks - kReservedSharedBytes) / 128 * 128;
    given(shared_bytes) =
        std::min(share - function->attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                 function->attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* kernel,
                                                 const cudaLaunchConfig_t* config) {
  return runtime_call([&] {
    const FunctionPointer function = current_function(kernel);
    const bool is_large =
        function->attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0;
    const auto most = static_cast<int>(is_large ? kMaxClusterBlocks : kPortableClusterBlocks);
    given(size) = std::min(most, resident_blocks(*function, request_of(given(config), nullptr)));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel,
                                           const cudaLaunchConfig_t* config) {
  return runtime_call([&] {
    const FunctionPointer function = current_function(kernel);
    const LaunchRequest request = request_of(given(config), nullptr);
    int count = resident_blocks(*function, request);
    for (const uint32_t blocks : cluster_of(*function, request.attributes)) {
      if (blocks == 0 || blocks > kMaxClusterBlocks)
        fail(cudaErrorInvalidClusterSize, "a cluster has 1 to %u blocks", kMaxClusterBlocks);
      count /= static_cast<int>(blocks);
    }
    given(clusters) = count;
  });
}
