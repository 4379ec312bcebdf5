// The runtime's calls on devices. A device is its primary context.
#include <cuda_profiler_api.h>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/peers.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

cudaError_t cudaGetDeviceCount(int* count) { return RuntimeCall().end(cuDeviceGetCount(count)); }

cudaError_t cudaGetDevice(int* device) {
  return runtime_call([&] { given(device) = current_device().ordinal; });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call([&] { set_current(hold_primary(device_at(device))->as<CUcontext>()); });
}

cudaError_t cudaInitDevice(int device, unsigned int device_flags, unsigned int flags) {
  return runtime_call([&] {
    require_flags(flags, cudaInitDeviceFlagsAreValid);
    if (flags != 0) set_primary_flags(device_at(device), device_flags);
    hold_primary(device_at(device));
  });
}

cudaError_t cudaSetDeviceFlags(unsigned int flags) {
  return runtime_call([&] { set_primary_flags(current_device(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned int* flags) {
  return runtime_call(
      [&] { given(flags) = primary_state(current_device()).flags | cudaDeviceMapHost; });
}

// A node's GPUs are all alike.
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* properties) {
  return runtime_call([&] {
    given(properties);
    given(device) = device_at(0).ordinal;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime_call([&] { given(value) = device_attribute(device_at(device), attribute); });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
  return RuntimeCall().end(cuDeviceGetPCIBusId(text, length, device));
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* text) {
  return RuntimeCall().end(cuDeviceGetByPCIBusId(device, text));
}

cudaError_t cudaDeviceSynchronize() { return RuntimeCall().end(cuCtxSynchronize()); }

cudaError_t cudaThreadSynchronize() { return RuntimeCall().end(cuCtxSynchronize()); }

cudaError_t cudaDeviceReset() {
  return runtime_call([&] {
    reset_primary(current_device());
    this_call().last_error = cudaSuccess;
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return RuntimeCall().end(cuCtxSetLimit(static_cast<CUlimit>(limit), value));
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return RuntimeCall().end(cuCtxGetLimit(value, static_cast<CUlimit>(limit)));
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return RuntimeCall().end(cuCtxSetCacheConfig(static_cast<CUfunc_cache>(config)));
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config) {
  return runtime_call(
      [&] { given(config) = static_cast<cudaFuncCache>(current_context()->cache_config.load()); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return RuntimeCall().end(cuCtxGetStreamPriorityRange(least, greatest));
}

// No lines persist.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return runtime_call([&] { current_context(); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return RuntimeCall().end(cuDeviceCanAccessPeer(can, device, peer));
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned int flags) {
  return runtime_call([&] {
    require_flags(flags, 0);
    enable_peer_access(*current_context(), device_at(peer));
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return runtime_call([&] { disable_peer_access(*current_context(), device_at(peer)); });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int device,
                                      int peer) {
  return RuntimeCall().end(
      cuDeviceGetP2PAttribute(value, static_cast<CUdevice_P2PAttribute>(attribute), device, peer));
}

cudaError_t cudaProfilerStart() { return RuntimeCall().end(cuProfilerStart()); }

cudaError_t cudaProfilerStop() { return RuntimeCall().end(cuProfilerStop()); }

cudaError_t cudaThreadExit() {
  return runtime_call([&] { return static_cast<CUresult>(cudaDeviceReset()); });
}

// The banks of shared memory have 4 bytes, whatever is asked for.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return runtime_call([&] {
    current_context();
    require(config <= cudaSharedMemBankSizeEightByte, "there is no such size of bank");
  });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return runtime_call([&] {
    current_context();
    given(config) = cudaSharedMemBankSizeFourByte;
  });
}
