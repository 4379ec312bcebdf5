// The runtime's calls that allocate, describe and share memory.
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/images.h"
#include "compat/cuda/runtime/twins.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

CUdevice place_at(const cudaMemLocation& location) {
  require(location.type >= cudaMemLocationTypeDevice &&
              location.type <= cudaMemLocationTypeHostNumaCurrent,
          "there is no such type of location");
  return location.type == cudaMemLocationTypeDevice ? device_at(location.id).ordinal
                                                    : CU_DEVICE_CPU;
}

// The driver refuses an empty allocation, and the runtime gives a null pointer.
CUresult allocate_nothing(void** pointer) {
  current_context();
  given(pointer) = nullptr;
  return CUDA_SUCCESS;
}

CUresult allocate_rows(void** pointer, size_t* pitch, size_t width, size_t rows) {
  given(pitch) = 0;
  return width == 0 || rows == 0
             ? allocate_nothing(pointer)
             : cuMemAllocPitch(twin<CUdeviceptr>(pointer), pitch, width, rows, 4);
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return runtime_call([&] {
    return bytes == 0 ? allocate_nothing(pointer) : cuMemAlloc(twin<CUdeviceptr>(pointer), bytes);
  });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return runtime_call([&] { return allocate_rows(pointer, pitch, width, height); });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  return runtime_call([&] {
    given(pointer) = {nullptr, 0, extent.width, extent.height};
    size_t rows = 0;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) rows = SIZE_MAX;
    return allocate_rows(&pointer->ptr, &pointer->pitch, extent.width, rows);
  });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned int flags) {
  return runtime_call([&] {
    return bytes == 0 ? allocate_nothing(pointer)
                      : cuMemAllocManaged(twin<CUdeviceptr>(pointer), bytes, flags);
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return RuntimeCall().end(cuMemAllocHost(pointer, bytes));
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned int flags) {
  return RuntimeCall().end(cuMemHostAlloc(pointer, bytes, flags));
}

cudaError_t cudaFree(void* pointer) { return RuntimeCall().end(cuMemFree(address_of(pointer))); }

cudaError_t cudaFreeHost(void* pointer) { return RuntimeCall().end(cuMemFreeHost(pointer)); }

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned int flags) {
  return RuntimeCall().end(cuMemHostRegister(pointer, bytes, flags));
}

cudaError_t cudaHostUnregister(void* pointer) {
  return RuntimeCall().end(cuMemHostUnregister(pointer));
}

cudaError_t cudaHostGetDevicePointer(void** pointer, void* host, unsigned int flags) {
  return RuntimeCall().end(cuMemHostGetDevicePointer(twin<CUdeviceptr>(pointer), host, flags));
}

cudaError_t cudaHostGetFlags(unsigned int* flags, void* host) {
  return RuntimeCall().end(cuMemHostGetFlags(flags, host));
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  return RuntimeCall().end(cuMemGetInfo(available, total));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return runtime_call([&] {
    this_node();
    const RangePointer range = address_map().find(address_of(pointer));
    void* same = const_cast<void*>(pointer);
    if (!range || address_of(pointer) - range->begin >= range->bytes) {
      given(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
    } else if (range->kind == Range::kManaged || range->is_host) {
      given(attributes) = {range->is_host ? cudaMemoryTypeHost : cudaMemoryTypeManaged,
                           range->device, same, same};
    } else {
      given(attributes) = {cudaMemoryTypeDevice, range->device, same, nullptr};
    }
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return runtime_call([&] { given(pointer) = variable_for(*current_context(), symbol).data(); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return runtime_call([&] { given(bytes) = variable_for(*current_context(), symbol).size(); });
}

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice, int device) {
  return RuntimeCall().end(
      cuMemAdvise(address_of(pointer), bytes, static_cast<CUmem_advise>(advice), device));
}

cudaError_t cudaMemAdvise_v2(const void* pointer, size_t bytes, cudaMemoryAdvise advice,
                             cudaMemLocation location) {
  return runtime_call([&] {
    const bool has_place =
        advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy;
    return cuMemAdvise(address_of(pointer), bytes, static_cast<CUmem_advise>(advice),
                       has_place ? place_at(location) : 0);
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, int device,
                                 cudaStream_t stream) {
  return RuntimeCall().end(cuMemPrefetchAsync(address_of(pointer), bytes, device, stream));
}

cudaError_t cudaMemPrefetchAsync_v2(const void* pointer, size_t bytes, cudaMemLocation location,
                                    unsigned int flags, cudaStream_t stream) {
  return runtime_call([&] {
    require_flags(flags, 0);
    return cuMemPrefetchAsync(address_of(pointer), bytes, place_at(location), stream);
  });
}

cudaError_t cudaMemRangeGetAttribute(void* data, size_t data_bytes, cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t bytes) {
  return RuntimeCall().end(cuMemRangeGetAttribute(
      data, data_bytes, static_cast<CUmem_range_attribute>(attribute), address_of(pointer), bytes));
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes,
                                     unsigned int flags) {
  return RuntimeCall().end(cuStreamAttachMemAsync(stream, address_of(pointer), bytes, flags));
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return RuntimeCall().end(cuIpcGetMemHandle(twin<CUipcMemHandle>(handle), address_of(pointer)));
}

cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned int flags) {
  return RuntimeCall().end(
      cuIpcOpenMemHandle(twin<CUdeviceptr>(pointer), *twin<CUipcMemHandle>(&handle), flags));
}

cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return RuntimeCall().end(cuIpcCloseMemHandle(address_of(pointer)));
}

cudaError_t cudaMemRangeGetAttributes(void** data, size_t* data_bytes,
                                      cudaMemRangeAttribute* attributes, size_t count,
                                      const void* pointer, size_t bytes) {
  return runtime_call([&] {
    void** place = array_of(data, count).data();
    const size_t* room = array_of(data_bytes, count).data();
    for (const cudaMemRangeAttribute attribute : array_of(attributes, count))
      check(cuMemRangeGetAttribute(*place++, *room++, static_cast<CUmem_range_attribute>(attribute),
                                   address_of(pointer), bytes));
  });
}
