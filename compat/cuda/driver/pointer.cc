// The driver's calls that say what a pointer points to.
#include <cstring>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/physical.h"
#include "compat/cuda/core/pool.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

RangePointer range_with(CUdeviceptr pointer) {
  this_node();
  RangePointer range = address_map().find(pointer);
  return range && pointer - range->begin < range->bytes ? range : nullptr;
}

RangePointer known_range_with(CUdeviceptr pointer, cudaError_t otherwise) {
  RangePointer range = range_with(pointer);
  if (!range) fail(otherwise, "CUDA does not know the address %#llx", pointer);
  return range;
}

uint64_t context_owning(const Range& range) {
  for (const ContextPointer& context : all_contexts()) {
    if (context->id == range.context_id) return context->handle;
  }
  return 0;
}

uint64_t value_of(CUpointer_attribute attribute, const Range& range, CUdeviceptr pointer) {
  const bool is_managed = range.kind == Range::kManaged;
  const std::shared_ptr<Pool> pool = Pool::of(range);
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return context_owning(range);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return range.is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return pointer;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return range.is_host || is_managed ? pointer : 0;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
      return range.id;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return is_managed ? 1 : 0;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return range.device;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return range.kind == Range::kDevice ? 1 : 0;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return range.begin;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return range.bytes;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return 1;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      if (range.kind == Range::kMapped)
        return mapping_of(range).physical->properties.requestedHandleTypes;
      return pool ? pool->handle_types : 0;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return current_context()->access_to(range);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return pool ? pool->handle : 0;
    default:
      return 0;
  }
}

size_t bytes_of_attribute(CUpointer_attribute attribute) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
      unsupported("a token for GPUDirect RDMA");
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return sizeof(int);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      return sizeof(CUmemAllocationHandleType);
    default:
      require(attribute > 0 && attribute <= CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID,
              "there is no such attribute");
      return sizeof(uint64_t);
  }
}

void give_attribute(void* data, CUpointer_attribute attribute, const Range* range,
                    CUdeviceptr pointer) {
  require(data != nullptr, "the place for the value is null");
  const uint64_t unknown = attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? CU_DEVICE_INVALID : 0;
  const uint64_t value = range != nullptr ? value_of(attribute, *range, pointer) : unknown;
  std::memcpy(data, &value, bytes_of_attribute(attribute));
}

}  // namespace

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr pointer) {
  return driver_call([&] {
    const RangePointer range = known_range_with(pointer, cudaErrorSymbolNotFound);
    if (base != nullptr) *base = range->begin;
    if (bytes != nullptr) *bytes = range->bytes;
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr pointer) {
  return driver_call([&] {
    give_attribute(data, attribute, known_range_with(pointer, cudaErrorInvalidValue).get(),
                   pointer);
  });
}

CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute* attributes, void** data,
                                CUdeviceptr pointer) {
  return driver_call([&] {
    const RangePointer range = range_with(pointer);
    void** place = array_of(data, count).data();
    for (const CUpointer_attribute attribute : array_of(attributes, count))
      give_attribute(*place++, attribute, range.get(), pointer);
  });
}

// No device but a GPU reaches the memory, so nothing can overtake a copy.
CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute,
                               CUdeviceptr pointer) {
  return driver_call([&] {
    known_range_with(pointer, cudaErrorInvalidValue);
    require(value != nullptr && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
            "only CU_POINTER_ATTRIBUTE_SYNC_MEMOPS can be set");
  });
}
