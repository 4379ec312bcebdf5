// The driver's calls on stream-ordered memory and its pools.
#include "compat/cuda/core/pool.h"

#include <bit>
#include <cstring>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/memory.h"
#include "compat/cuda/core/shareable.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

// In a shareable handle, in place of libuma's. Each allocation has a handle of its own.
struct SharedPool {
  static constexpr uint64_t kMagic = 0x4C4F'4F50'2041'4D55;

  uint64_t magic;
  int home;
  std::array<char, 52> unused;
};

const Device& device_in(const CUmemLocation& location) {
  if (location.type >= CU_MEM_LOCATION_TYPE_HOST &&
      location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
    unsupported("a pool for the host");
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, "there is no such type of location");
  return device_at(location.id);
}

std::shared_ptr<Pool> pool_holding(CUdeviceptr pointer) {
  return Pool::of(*allocation_at(pointer, {Range::kPooled}, "an allocation of a pool"));
}

size_t bytes_of_attribute(CUmemPool_attribute attribute) {
  return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t);
}

}  // namespace

CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t bytes, CUstream stream) {
  return driver_call([&] {
    const auto pool = Pool::current_for(stream_at(stream)->context->device);
    return cuMemAllocFromPoolAsync(pointer, bytes, pool->as<CUmemoryPool>(), stream);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return driver_call([&] {
    given(pointer) = 0;
    const StreamPointer where = stream_at(stream);
    const auto from = look_up<Pool>(pool);
    if (bytes != 0) *pointer = from->allocate(*where, bytes);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  return driver_call([&] {
    const StreamPointer where = stream_at(stream);
    if (pointer == 0) return;
    RangePointer range =
        allocation_at(pointer, {Range::kPooled, Range::kDevice}, "an allocation of device memory");
    if (const std::shared_ptr<Pool> pool = Pool::of(*range)) {
      range = nullptr;
      return pool->free(where.get(), pointer);
    }
    require(!is_capturing(*where), "a graph can free only what a pool has allocated");
    const std::shared_ptr<void> removal(
        nullptr, [range = std::move(range)](void*) { address_map().remove(range); });
    submit(*where, make_empty_work(where->context, removal, cudaGraphNodeTypeMemFree));
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return driver_call(
      [&] { given(pool) = Pool::default_for(device_at(device))->as<CUmemoryPool>(); });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return driver_call(
      [&] { given(pool) = Pool::current_for(device_at(device))->as<CUmemoryPool>(); });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return driver_call([&] { Pool::set_current(device_at(device), look_up<Pool>(pool)); });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return driver_call([&] {
    require(given(properties).allocType == CU_MEM_ALLOCATION_TYPE_PINNED,
            "the type of allocation is not pinned");
    check_handle_types(properties->handleTypes);
    const Device& device = device_in(properties->location);
    hand_out(pool, std::make_shared<Pool>(device, device.number, properties->handleTypes,
                                          properties->maxSize, false));
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return driver_call([&] { look_up<Pool>(pool)->destroy(); });
}

// A pool has nothing to spare.
CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t /*bytes*/) {
  return driver_call([&] { look_up<Pool>(pool); });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return driver_call([&] {
    uint64_t number = 0;
    std::memcpy(&number, &given(static_cast<char*>(value)), bytes_of_attribute(attribute));
    look_up<Pool>(pool)->set_attribute(attribute, number);
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return driver_call([&] {
    const uint64_t number = look_up<Pool>(pool)->attribute(attribute);
    std::memcpy(&given(static_cast<char*>(value)), &number, bytes_of_attribute(attribute));
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* rights, size_t count) {
  return driver_call([&] {
    const auto found = look_up<Pool>(pool);
    for (const CUmemAccessDesc& right : array_of(rights, count)) {
      check_access_flags(right.flags);
      if (device_in(right.location).number == found->home_number &&
          right.flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        fail(cudaErrorInvalidDevice, "a device keeps its access to its own pool");
    }
    for (const CUmemAccessDesc& right : array_of(rights, count))
      (*found->rights)[right.location.id] = right.flags;
    address_map().touch();
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return driver_call([&] {
    given(flags) = static_cast<CUmemAccess_flags>(
        (*look_up<Pool>(pool)->rights)[device_in(given(location)).ordinal].load());
  });
}

CUresult cuMemPoolExportToShareableHandle(void* shareable, CUmemoryPool pool,
                                          CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    const auto found = look_up<Pool>(pool);
    export_shareable(
        shareable, type, found->handle_types,
        std::bit_cast<uma_handle>(SharedPool{SharedPool::kMagic, found->home_number, {}}), nullptr);
  });
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* shareable,
                                            CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    const auto shared = std::bit_cast<SharedPool>(import_shareable(shareable, type));
    require(shared.magic == SharedPool::kMagic, "the handle is not a pool's");
    const Device* home = find_device_numbered(shared.home);
    hand_out(pool, std::make_shared<Pool>(home != nullptr ? *home : current_device(), shared.home,
                                          type, 0, true));
  });
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr pointer) {
  return driver_call([&] {
    require(pool_holding(pointer)->handle_types != 0,
            "the pool was created with no type of handle");
    uma_handle shared{};
    check(uma_export(pointer_to(pointer), &shared));
    given(data) = std::bit_cast<CUmemPoolPtrExportData>(shared);
  });
}

CUresult cuMemPoolImportPointer(CUdeviceptr* pointer, CUmemoryPool pool,
                                CUmemPoolPtrExportData* data) {
  return driver_call([&] {
    given(pointer) = 0;
    *pointer = look_up<Pool>(pool)->import(std::bit_cast<uma_handle>(given(data)));
  });
}
