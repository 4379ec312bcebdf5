// The runtime's calls on errors, versions and entry points.
#include "compat/cuda/core/contexts.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

cudaError_t cudaGetLastError() {
  const cudaError_t error = this_call().last_error;
  const ContextPointer context =
      error != cudaSuccess && has_started() ? find<Context>(current_handle()) : nullptr;
  this_call().last_error = context ? context->sticky_error() : cudaSuccess;
  return error;
}

cudaError_t cudaPeekAtLastError() { return this_call().last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  const char* name = runtime_error_name(error);
  return name != nullptr ? name : "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
  return runtime_error_name(error) != nullptr ? error_text(error) : "unrecognized error code";
}

cudaError_t cudaDriverGetVersion(int* version) {
  return RuntimeCall().end(cuDriverGetVersion(version));
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return RuntimeCall().end(cuDriverGetVersion(version));
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* result) {
  return runtime_call([&] {
    return static_cast<CUresult>(
        cudaGetDriverEntryPointByVersion(symbol, function, CUDART_VERSION, flags, result));
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function,
                                             unsigned int version, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* result) {
  return runtime_call([&] {
    start();
    CUdriverProcAddressQueryResult found{};
    check(cuGetProcAddress(symbol, function, static_cast<int>(version), flags, &found));
    if (result != nullptr) *result = static_cast<cudaDriverEntryPointQueryResult>(found);
  });
}
