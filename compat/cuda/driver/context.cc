// The driver's calls on contexts, and on access between their devices.
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/peers.h"
#include "compat/cuda/core/stream.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

ContextPointer context_or_current(CUcontext context) {
  return context != nullptr ? context_at(context) : current_context_even_if_failed();
}

std::atomic<size_t>& limit_of(Context& context, CUlimit limit) {
  if (static_cast<size_t>(limit) >= context.limits.size())
    fail(cudaErrorUnsupportedLimit, "there is no limit %d", limit);
  return context.limits[limit];
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_call([&] {
    CUcontext& place = given(context);
    place = retain_primary(device_at(device))->as<CUcontext>();
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driver_call([&] { release_primary(device_at(device)); });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return driver_call([&] { reset_primary(device_at(device)); });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned int flags) {
  return driver_call([&] { set_primary_flags(device_at(device), flags); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int* flags, int* active) {
  return driver_call([&] {
    const PrimaryState state = primary_state(device_at(device));
    given(flags) = state.flags;
    given(active) = state.is_active ? 1 : 0;
  });
}

CUresult cuCtxCreate(CUcontext* context, unsigned int flags, CUdevice device) {
  return driver_call([&] {
    CUcontext& place = given(context);
    require_flags(flags, CU_CTX_FLAGS_MASK);
    const ContextPointer made = create_context(device_at(device), flags);
    try {
      push_current(made->as<CUcontext>());
    } catch (const Error&) {
      destroy_context(made);
      throw;
    }
    place = made->as<CUcontext>();
  });
}

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* affinities, int count,
                        unsigned int flags, CUdevice device) {
  return driver_call([&] {
    if (affinities != nullptr && count != 0) unsupported("a context on a part of a GPU");
    return cuCtxCreate(context, flags, device);
  });
}

CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* parameters, unsigned int flags,
                        CUdevice device) {
  return driver_call([&] {
    const CUctxCreateParams asked = parameters != nullptr ? *parameters : CUctxCreateParams{};
    if (asked.cigParams != nullptr) unsupported("a context that is shared with graphics");
    return cuCtxCreate_v3(context, asked.execAffinityParams, asked.numExecAffinityParams, flags,
                          device);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return driver_call([&] {
    const ContextPointer found = context_at(context);
    if (is_primary(*found))
      fail(cudaErrorDeviceUninitialized, "a primary context is released or reset, not destroyed");
    destroy_context(found);
    if (current_handle() == context) pop_current();
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call([&] { push_current(context_at(context)->as<CUcontext>()); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call([&] {
    this_node();
    CUcontext popped = pop_current();
    if (context != nullptr) *context = popped;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call([&] {
    this_node();
    if (context != nullptr) context_at(context);
    set_current(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call([&] {
    this_node();
    given(context) = current_handle();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return driver_call([&] { given(device) = current_context_even_if_failed()->device.ordinal; });
}

CUresult cuCtxGetFlags(unsigned int* flags) {
  return driver_call([&] { given(flags) = current_context_even_if_failed()->flags; });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return driver_call([&] { given(id) = context_or_current(context)->id; });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned int* version) {
  return driver_call([&] {
    context_or_current(context);
    given(version) = 3020;  // contexts have not changed since CUDA 3.2
  });
}

CUresult cuCtxSynchronize() {
  return driver_call([] { synchronize(*current_context_even_if_failed()); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return driver_call([&] { limit_of(*current_context(), limit) = value; });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return driver_call([&] { given(value) = limit_of(*current_context(), limit); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  return driver_call([&] {
    require(config <= CU_FUNC_CACHE_PREFER_EQUAL, "there is no such preference");
    current_context()->cache_config = config;
  });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* config) {
  return driver_call(
      [&] { given(config) = static_cast<CUfunc_cache>(current_context()->cache_config.load()); });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return driver_call([&] {
    current_context();
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = kGreatestPriority;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    enable_peer_access(*current_context(), context_at(peer)->device);
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return driver_call([&] { disable_peer_access(*current_context(), context_at(peer)->device); });
}
