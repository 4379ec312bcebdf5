// The driver's calls on multicast objects.
#include "compat/cuda/core/physical.h"
#include "compat/cuda/core/shareable.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

void check_multicast(const CUmulticastObjectProp& properties) {
  this_node();
  require_flags(properties.flags, 0);
  check_handle_types(properties.handleTypes);
}

std::shared_ptr<MulticastObject> multicast_at(CUmemGenericAllocationHandle object) {
  return look_up<MulticastObject>(pointer_to(object));
}

}  // namespace

CUresult cuMulticastGetGranularity(size_t* bytes, const CUmulticastObjectProp* properties,
                                   CUmulticastGranularity_flags option) {
  return driver_call([&] {
    require_flags(option, CU_MULTICAST_GRANULARITY_RECOMMENDED);
    check_multicast(given(properties));
    given(bytes) = kGranularity;
  });
}

CUresult cuMulticastCreate(CUmemGenericAllocationHandle* object,
                           const CUmulticastObjectProp* properties) {
  return driver_call([&] {
    given(object) = 0;
    check_multicast(given(properties));
    require(properties->size % kGranularity == 0, "the size is a multiple of 2 MiB");
    require(properties->numDevices <= INT_MAX, "the fabric has fewer devices");
    collect_closed_descriptors();
    uma_multicast made = 0;
    check(uma_multicast_create(static_cast<int>(properties->numDevices), properties->size, &made));
    const auto physical = std::make_shared<MulticastObject>(made);
    physical->properties.requestedHandleTypes =
        static_cast<CUmemAllocationHandleType>(properties->handleTypes);
    *object = physical->hold();
  });
}

CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle object, CUdevice device) {
  return driver_call([&] {
    check(uma_multicast_add_device(multicast_at(object)->object, device_at(device).number));
  });
}

CUresult cuMulticastBindMem(CUmemGenericAllocationHandle object, size_t offset,
                            CUmemGenericAllocationHandle memory, size_t memory_offset, size_t bytes,
                            unsigned long long flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    multicast_at(object)->bind(offset, look_up<PhysicalMemory>(pointer_to(memory)), memory_offset,
                               bytes);
  });
}

CUresult cuMulticastBindAddr(CUmemGenericAllocationHandle object, size_t offset,
                             CUdeviceptr pointer, size_t bytes, unsigned long long flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    require(bytes != 0, "the size is 0");
    const std::shared_ptr<MulticastObject> multicast = multicast_at(object);
    // All of it is checked before any is bound.
    std::vector<RangePointer> ranges;
    for (uint64_t at = pointer; at - pointer < bytes;
         at = ranges.back()->begin + ranges.back()->bytes) {
      ranges.push_back(mapped_range_at(at));
      require(ranges.back()->path != uma::ptx::Region::kMulticast,
              "a multicast object cannot be bound to another");
    }
    for (const RangePointer& range : ranges) {
      const uint64_t begin = std::max<uint64_t>(pointer, range->begin);
      const uint64_t end = std::min<uint64_t>(pointer + bytes, range->begin + range->bytes);
      const Mapping& mapping = mapping_of(*range);
      multicast->bind(offset + (begin - pointer),
                      std::static_pointer_cast<PhysicalMemory>(mapping.physical),
                      mapping.offset + (begin - range->begin), end - begin);
    }
  });
}

CUresult cuMulticastUnbind(CUmemGenericAllocationHandle object, CUdevice device, size_t offset,
                           size_t bytes) {
  return driver_call([&] { multicast_at(object)->unbind(device_at(device), offset, bytes); });
}
