#include "compat/cuda/core/physical.h"

#include <uma/pools.h>

#include <bit>

namespace uma::cuda::api {
namespace {

// libuma binds memory by its address, and CUDA also binds memory that has none.
class PassingMapping {
 public:
  explicit PassingMapping(size_t bytes) : bytes_(bytes) {
    check(uma_mem_address_reserve(bytes, 0, nullptr, &pointer_));
  }
  PassingMapping(const PassingMapping&) = delete;
  PassingMapping& operator=(const PassingMapping&) = delete;
  ~PassingMapping() {
    if (is_mapped_) uma_mem_unmap(pointer_, bytes_);
    uma_mem_address_free(pointer_, bytes_);
  }

  void* map(uma_mem memory, size_t offset) {
    check(uma_mem_map(pointer_, bytes_, offset, memory));
    is_mapped_ = true;
    const uma_mem_access_desc access{uma_device(), UMA_MEM_READ_WRITE};
    check(uma_mem_set_access(pointer_, bytes_, &access, 1));
    return pointer_;
  }

 private:
  size_t bytes_;
  void* pointer_ = nullptr;
  bool is_mapped_ = false;
};

}  // namespace

RangePointer mapped_range_at(uint64_t address) {
  this_node();
  RangePointer range = address_map().find(address);
  if (!range || range->kind != Range::kMapped)
    fail(cudaErrorInvalidValue, "cuMemMap has mapped nothing at %p", pointer_to(address));
  return range;
}

std::shared_ptr<Physical> Physical::import(const uma_handle& shared, int type) {
  std::shared_ptr<Physical> physical;
  uma_mem memory = 0;
  if (const uma_status status = uma_mem_import(&shared, &memory);
      status != UMA_ERROR_INVALID_HANDLE) {
    check(status);
    physical = std::make_shared<PhysicalMemory>(memory);
  } else {
    const auto group = std::bit_cast<uma_multicast_handle>(shared);
    uma_multicast object = 0;
    check(uma_multicast_import(&group, &object));
    physical = std::make_shared<MulticastObject>(object);
  }
  physical->properties.requestedHandleTypes = static_cast<CUmemAllocationHandleType>(type);
  return physical;
}

CUmemGenericAllocationHandle Physical::hold() {
  const std::lock_guard lock(holds_mutex_);
  if (holds_++ == 0) publish(shared_from_this());
  return handle;
}

void Physical::release() {
  const std::lock_guard lock(holds_mutex_);
  require(holds_ != 0, "the handle has been released");
  if (--holds_ == 0) retire(handle);
}

PhysicalMemory::PhysicalMemory(uma_mem memory) : mem(memory) {
  check(uma_mem_query(mem, &info));
  if (info.device >= UMA_HOST_DEVICE(0)) {
    properties.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    return;
  }
  const Device* device = find_device_numbered(info.device);
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE,
                         device != nullptr ? device->ordinal : CU_DEVICE_INVALID};
}

PhysicalMemory::~PhysicalMemory() { uma_mem_release(mem); }

uma_handle PhysicalMemory::share() const {
  uma_handle shared{};
  check(uma_mem_export(mem, &shared));
  return shared;
}

void PhysicalMemory::map(Range& range, size_t offset) {
  const int node = node_of(info.device);
  range.node = node != this_node().id ? node : -1;
  range.path = is_native(info.device) ? ptx::Region::kDirect : ptx::Region::kRemote;
  range.is_host = info.device == uma_host_device();
  if (const Device* device = find_device_numbered(info.device)) range.device = device->ordinal;
  check(uma_mem_map(pointer_to(range.begin), range.bytes, offset, mem));
}

void PhysicalMemory::unmap(const Range& range) {
  check(uma_mem_unmap(pointer_to(range.begin), range.bytes));
}

void PhysicalMemory::apply_rights(const Range& range, const Device& device) {
  // The CPU has no rights of its own there.
  const int access = (*range.rights)[device.ordinal] | (*range.rights)[kHostRights];
  // libuma applies the rights of a GPU once the process has used it.
  const ActingAs acting(device.number);
  const uma_mem_access_desc description{device.number, static_cast<uma_mem_access>(access)};
  check(uma_mem_set_access(pointer_to(range.begin), range.bytes, &description, 1));
}

MulticastObject::~MulticastObject() { uma_multicast_release(object); }

uma_handle MulticastObject::share() const {
  uma_multicast_handle shared{};
  check(uma_multicast_export(object, &shared));
  return std::bit_cast<uma_handle>(shared);
}

void MulticastObject::map(Range& range, size_t offset) {
  void* pointer = nullptr;
  check(uma_multicast_map(object, &pointer));
  uma_pointer_info whole{sizeof whole};
  check(uma_pointer_query(pointer, &whole));
  if (offset > whole.bytes || range.bytes > whole.bytes - offset)
    fail(cudaErrorInvalidValue, "the multicast object has only %zu bytes", whole.bytes);
  range.origin = "of a multicast object";
  range.path = ptx::Region::kMulticast;
  range.target = address_of(pointer) + offset;
}

void MulticastObject::bind(size_t offset, const std::shared_ptr<PhysicalMemory>& memory,
                           size_t memory_offset, size_t bytes) {
  require(bytes != 0 && (offset | memory_offset | bytes) % kGranularity == 0,
          "the offsets and the size are multiples of 2 MiB");
  PassingMapping mapping(bytes);
  check(uma_multicast_bind(object, offset, mapping.map(memory->mem, memory_offset), bytes));
  const std::lock_guard lock(mutex_);
  bindings_.push_back({offset, bytes, memory});
}

void MulticastObject::unbind(const Device& device, size_t offset, size_t bytes) {
  const std::lock_guard lock(mutex_);
  bool found = false;
  for (auto binding = bindings_.begin(); binding != bindings_.end();) {
    if (binding->memory->info.device != device.number || binding->offset < offset ||
        binding->offset - offset + binding->bytes > bytes) {
      ++binding;
      continue;
    }
    check(uma_multicast_unbind(object, device.number, binding->offset));
    binding = bindings_.erase(binding);
    found = true;
  }
  require(found, "this process has bound no memory of that device there");
}

}  // namespace uma::cuda::api
