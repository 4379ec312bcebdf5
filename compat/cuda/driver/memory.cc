// The driver's calls that allocate, register and free memory.
#include "compat/cuda/core/memory.h"

#include <sys/mman.h>
#include <uma/pools.h>

#include "base/arch/page.h"
#include "compat/cuda/core/capture.h"
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/pool.h"
#include "compat/cuda/core/recording.h"
#include "compat/cuda/core/shareable.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

constexpr size_t kPitchAlignment = 512;

void allocate(CUdeviceptr* pointer, Range::Kind kind, size_t bytes) {
  given(pointer) = 0;
  const ContextPointer context = current_context();
  require(bytes != 0, "the size is 0");
  forbid_during_capture();
  collect_closed_descriptors();
  Range range = allocate_fabric(kind, context->device, bytes);
  range.context_id = context->id;
  *pointer = address_map().add(std::move(range))->begin;
}

RangePointer host_range_at(const void* pointer) {
  const ContextPointer context = current_context();
  RangePointer range = address_map().find(address_of(pointer));
  if (range && range->is_host) return range;
  fail(cudaErrorInvalidValue, "%p is not pinned or registered memory: %s", pointer,
       context->describe(address_of(pointer)).c_str());
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  return driver_call([&] { allocate(pointer, Range::kDevice, bytes); });
}

CUresult cuMemAllocPitch(CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height,
                         unsigned int element_bytes) {
  return driver_call([&] {
    require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16,
            "an element has 4, 8 or 16 bytes");
    given(pitch) = (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
    size_t bytes = 0;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
      fail(cudaErrorMemoryAllocation, "the size is more than there are addresses");
    allocate(pointer, Range::kDevice, bytes);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* pointer, size_t bytes, unsigned int flags) {
  return driver_call([&] {
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST,
            "managed memory is attached globally or to the host");
    allocate(pointer, Range::kManaged, bytes);
  });
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  return driver_call([&] { return cuMemHostAlloc(pointer, bytes, 0); });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned int flags) {
  return driver_call([&] {
    given(pointer) = nullptr;
    require_flags(flags, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                             CU_MEMHOSTALLOC_WRITECOMBINED);
    const ContextPointer context = current_context();
    forbid_during_capture();
    if (bytes != 0)
      *pointer = pointer_to(address_map().add(allocate_pinned(*context, bytes, flags))->begin);
  });
}

CUresult cuMemFree(CUdeviceptr pointer) {
  return driver_call([&] {
    if (pointer == 0) return static_cast<void>(current_context());
    RangePointer range = allocation_at(pointer, {Range::kDevice, Range::kManaged, Range::kPooled},
                                       "an allocation of device memory");
    require(range->backing != nullptr, "a variable cannot be freed");
    const std::shared_ptr<Pool> pool = Pool::of(*range);
    if (!pool) return free_when_idle(range);
    range = nullptr;
    pool->free(nullptr, pointer);
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return driver_call([&] {
    if (pointer != nullptr)
      free_when_idle(
          allocation_at(address_of(pointer), {Range::kPinned}, "an allocation of pinned memory"));
  });
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                             CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY);
    const ContextPointer context = current_context();
    forbid_during_capture();
    const uint64_t begin = address_of(pointer);
    require(begin != 0 && bytes != 0 && begin + bytes > begin, "the range is empty, or has no end");
    for (const RangePointer& other : address_map().find_all(begin, bytes)) {
      if (other->kind != Range::kRegistered)
        fail(cudaErrorInvalidValue, "it overlaps %s", other->name().c_str());
    }
    // For MS_ASYNC, the kernel only checks that the pages are mapped.
    const uint64_t within_page = begin % uma::kPageBytes;
    require(msync(pointer_to(begin - within_page), within_page + bytes, MS_ASYNC) == 0,
            "a part of the range is not mapped");
    Range range{.kind = Range::kRegistered,
                .origin = origin_of_call(),
                .begin = begin,
                .bytes = bytes,
                .device = context->device.ordinal,
                .context_id = context->id,
                .flags = flags};
    if (address_map().find_all(begin, bytes).empty()) record_host_memory(range);
    if (!address_map().try_add(std::move(range)))
      fail(cudaErrorHostMemoryAlreadyRegistered, "a part of the range is registered already");
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return driver_call([&] {
    this_node();
    if (!address_map().find(address_of(pointer)))
      fail(cudaErrorHostMemoryNotRegistered, "%p is not registered", pointer);
    free_when_idle(
        allocation_at(address_of(pointer), {Range::kRegistered}, "the start of registered memory"));
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pointer, void* host, unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    host_range_at(host);
    given(pointer) = address_of(host);
  });
}

CUresult cuMemHostGetFlags(unsigned int* flags, void* host) {
  return driver_call(
      [&] { given(flags) = host_range_at(host)->flags | CU_MEMHOSTALLOC_DEVICEMAP; });
}

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  return driver_call([&] {
    const ContextPointer context = current_context();
    collect_closed_descriptors();
    uma_memory_info info{sizeof info};
    check(uma_memory_query(context->device.number, &info));
    if (available != nullptr) *available = info.available;
    if (total != nullptr) *total = info.capacity;
  });
}
