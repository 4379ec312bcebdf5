// The driver's calls that create memory with no address, share it and map it.
#include <uma/pools.h>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/memory.h"
#include "compat/cuda/core/physical.h"
#include "compat/cuda/core/shareable.h"
#include "compat/cuda/kernel/checker.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

// libuma has these too, but does not see a multicast object that is mapped in one.
struct Reservations {
  std::mutex mutex;
  std::map<uint64_t, uint64_t> ends;
};

Reservations& reservations() {
  static auto& all = *new Reservations;
  return all;
}

bool is_reserved(uint64_t begin, size_t bytes) {
  const std::lock_guard lock(reservations().mutex);
  const auto& ends = reservations().ends;
  for (uint64_t at = begin; at - begin < bytes;) {
    const auto next = ends.upper_bound(at);
    if (next == ends.begin() || std::prev(next)->second <= at) return false;
    at = std::prev(next)->second;
  }
  return true;
}

// An index into Rights. A node's host has one NUMA node.
int rights_index(const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return device_at(location.id).ordinal;
  require(location.type >= CU_MEM_LOCATION_TYPE_HOST &&
              location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT,
          "there is no such type of location");
  require(location.type != CU_MEM_LOCATION_TYPE_HOST_NUMA || location.id == 0,
          "the host has only NUMA node 0");
  return kHostRights;
}

// libuma's number for where such memory goes.
int home_for(const CUmemAllocationProp& properties) {
  this_node();
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED, "the type of allocation is not pinned");
  check_handle_types(properties.requestedHandleTypes);
  const int index = rights_index(properties.location);
  return index == kHostRights ? uma_host_device() : device_at(index).number;
}

std::vector<RangePointer> whole_mappings(CUdeviceptr pointer, size_t bytes) {
  this_node();
  std::vector<RangePointer> ranges = address_map().find_all(pointer, bytes);
  uint64_t next = pointer;
  for (const RangePointer& range : ranges) {
    if (range->kind == Range::kMapped && range->begin == next) next += range->bytes;
  }
  if (bytes == 0 || next - pointer != bytes)
    fail(cudaErrorInvalidValue, "%zu bytes from %#llx are not whole mappings with no gap", bytes,
         pointer);
  return ranges;
}

}  // namespace

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags option) {
  return driver_call([&] {
    require_flags(option, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    home_for(given(properties));
    given(bytes) = kGranularity;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return driver_call([&] {
    given(handle) = 0;
    require_flags(flags, 0);
    const int home = home_for(given(properties));
    collect_closed_descriptors();
    uma_mem memory = 0;
    const LoggedAs logged(uma::check::kUndefined);
    check(uma_mem_create(home, bytes, UMA_DIRECT, &memory));
    const auto physical = std::make_shared<PhysicalMemory>(memory);
    physical->properties = *properties;
    physical->properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;
    *handle = physical->hold();
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return driver_call([&] {
    Physical::at(handle)->release();
    collect_closed_descriptors();
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* pointer) {
  return driver_call([&] {
    given(handle) = 0;
    *handle = mapping_of(*mapped_range_at(address_of(pointer))).physical->hold();
  });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return driver_call([&] { given(properties) = Physical::at(handle)->properties; });
}

CUresult cuMemExportToShareableHandle(void* shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    const std::shared_ptr<Physical> physical = Physical::at(handle);
    export_shareable(shareable, type, physical->properties.requestedHandleTypes, physical->share(),
                     physical);
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* shareable,
                                        CUmemAllocationHandleType type) {
  return driver_call([&] {
    this_node();
    given(handle) = 0;
    *handle = Physical::import(import_shareable(shareable, type), type)->hold();
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* pointer, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
  return driver_call([&] {
    this_node();
    given(pointer) = 0;
    require_flags(flags, 0);
    void* reserved = nullptr;
    check(uma_mem_address_reserve(bytes, alignment, pointer_to(hint), &reserved));
    *pointer = address_of(reserved);
    const std::lock_guard lock(reservations().mutex);
    reservations().ends[*pointer] = *pointer + bytes;
  });
}

CUresult cuMemAddressFree(CUdeviceptr pointer, size_t bytes) {
  return driver_call([&] {
    this_node();
    require(address_map().find_all(pointer, bytes).empty(), "memory is still mapped there");
    const std::lock_guard lock(reservations().mutex);
    check(uma_mem_address_free(pointer_to(pointer), bytes));
    reservations().ends.erase(pointer);
  });
}

CUresult cuMemMap(CUdeviceptr pointer, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    const std::shared_ptr<Physical> physical = Physical::at(handle);
    require(bytes != 0 && (pointer | bytes | offset) % kGranularity == 0,
            "the address, the size and the offset are multiples of 2 MiB");
    require(is_reserved(pointer, bytes), "the addresses are not reserved");
    require(address_map().find_all(pointer, bytes).empty(), "memory is mapped there already");
    Range range{.kind = Range::kMapped,
                .origin = origin_of_call(),
                .begin = pointer,
                .bytes = bytes,
                .device = current_device().ordinal,
                .rights = std::make_shared<Rights>(),
                .backing = std::make_shared<Mapping>(Mapping{physical, offset})};
    physical->map(range, offset);
    if (address_map().try_add(range)) return;
    physical->unmap(range);
    fail(cudaErrorInvalidValue, "another thread has mapped memory there");
  });
}

CUresult cuMemUnmap(CUdeviceptr pointer, size_t bytes) {
  return driver_call([&] {
    for (const RangePointer& range : whole_mappings(pointer, bytes)) {
      if (address_map().remove(range)) mapping_of(*range).physical->unmap(*range);
    }
  });
}

CUresult cuMemSetAccess(CUdeviceptr pointer, size_t bytes, const CUmemAccessDesc* rights,
                        size_t count) {
  return driver_call([&] {
    const std::vector<RangePointer> ranges = whole_mappings(pointer, bytes);
    require(count != 0, "no access is described");
    for (const CUmemAccessDesc& right : array_of(rights, count)) {
      check_access_flags(right.flags);
      const int index = rights_index(right.location);
      for (const RangePointer& range : ranges) {
        if (index == kHostRights && !range->is_host)
          fail(cudaErrorNotSupported, "the host can be given access only to its own memory");
        if ((*range->rights)[index].exchange(right.flags) > right.flags) address_map().touch();
        for (const Device& device : this_node().devices) {
          if (index == kHostRights || index == device.ordinal)
            mapping_of(*range).physical->apply_rights(*range, device);
        }
      }
    }
  });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location,
                        CUdeviceptr pointer) {
  return driver_call(
      [&] { given(flags) = (*mapped_range_at(pointer)->rights)[rights_index(given(location))]; });
}
