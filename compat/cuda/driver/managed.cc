// The driver's calls that steer managed memory. Managed variables stay where they are.
#include <uma/managed.h>

#include <algorithm>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/stream.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

RangePointer managed_range(CUdeviceptr pointer, size_t bytes) {
  const ContextPointer context = current_context();
  RangePointer range = address_map().find(pointer);
  if (!range || range->kind != Range::kManaged)
    fail(cudaErrorInvalidValue, "%#llx is not managed memory: %s", pointer,
         context->describe(pointer).c_str());
  if (bytes == 0 || bytes > range->reach() - pointer)
    fail(cudaErrorInvalidValue, "%zu bytes from %#llx are no part of %s", bytes, pointer,
         range->name().c_str());
  return range;
}

// Leaves out the rest of the last page.
size_t bytes_within(const Range& range, CUdeviceptr pointer, size_t bytes) {
  const uint64_t end = range.begin + range.bytes;
  return range.backing == nullptr || pointer >= end ? 0 : std::min<uint64_t>(bytes, end - pointer);
}

int number_of_place(CUdevice device) {
  return device == CU_DEVICE_CPU ? uma_host_device() : device_at(device).number;
}

CUdevice place_numbered(int number) {
  const Device* device = find_device_numbered(number);
  if (device != nullptr) return device->ordinal;
  return number == uma_host_device() ? CU_DEVICE_CPU : CU_DEVICE_INVALID;
}

class PrefetchWork : public Work {
 public:
  PrefetchWork(ContextPointer where, const RangePointer& range, CUdeviceptr pointer, size_t bytes,
               int number)
      : Work(std::move(where), cudaGraphNodeTypeMemcpy),
        range_(range),
        pointer_(pointer),
        bytes_(bytes),
        number_(number) {}

  // It is a hint, so memory that is full or has gone is no fault.
  void run(uint64_t /*token*/) override {
    const RangePointer range = range_.lock();
    if (!range || bytes_ == 0) return;
    const uma_status status = uma_prefetch(pointer_to(pointer_), bytes_, number_);
    if (status != UMA_ERROR_OUT_OF_MEMORY) check_access(status);
  }
  std::string what() const override { return text("a prefetch of %#llx", pointer_); }

 private:
  std::weak_ptr<const Range> range_;
  CUdeviceptr pointer_;
  size_t bytes_;
  int number_;
};

// What all blocks of the range have in that field, or else `otherwise`.
int common_value(const Range& range, CUdeviceptr pointer, size_t bytes, int uma_page_info::* field,
                 int otherwise) {
  std::optional<int> common;
  const uint64_t end = pointer + bytes_within(range, pointer, bytes);
  for (uint64_t at = pointer; at < end;
       at += UMA_MANAGED_BLOCK_BYTES - (at - range.begin) % UMA_MANAGED_BLOCK_BYTES) {
    uma_page_info info{sizeof info};
    check(uma_page_query(pointer_to(at), &info));
    if (common && common != info.*field) return otherwise;
    common = info.*field;
  }
  return common.value_or(otherwise);
}

}  // namespace

CUresult cuMemAdvise(CUdeviceptr pointer, size_t bytes, CUmem_advise advice, CUdevice device) {
  return driver_call([&] {
    const RangePointer range = managed_range(pointer, bytes);
    const size_t length = bytes_within(*range, pointer, bytes);
    require(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY,
            "there is no such advice");
    const bool is_on_access = advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;
    const int number = is_on_access || advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION
                           ? number_of_place(device)
                           : uma_device();
    if (is_on_access) {
      const std::lock_guard lock(order_mutex());
      range->hints.accessors[device].set(
          pointer, pointer + bytes,
          advice == CU_MEM_ADVISE_SET_ACCESSED_BY ? device : CU_DEVICE_INVALID);
    }
    // The CPU reaches all of the node's memory where it is.
    if (length == 0 || (is_on_access && device == CU_DEVICE_CPU)) return;
    check(uma_advise(pointer_to(pointer), length, static_cast<uma_advice>(advice), number));
  });
}

CUresult cuMemPrefetchAsync(CUdeviceptr pointer, size_t bytes, CUdevice device, CUstream stream) {
  return driver_call([&] {
    const StreamPointer where = stream_at(stream);
    const RangePointer range = managed_range(pointer, bytes);
    submit(*where, std::make_shared<PrefetchWork>(where->context, range, pointer,
                                                  bytes_within(*range, pointer, bytes),
                                                  number_of_place(device)));
    const std::lock_guard lock(order_mutex());
    range->hints.prefetches.set(pointer, pointer + bytes, device);
  });
}

CUresult cuMemRangeGetAttribute(void* data, size_t data_bytes, CUmem_range_attribute attribute,
                                CUdeviceptr pointer, size_t bytes) {
  return driver_call([&] {
    const RangePointer range = managed_range(pointer, bytes);
    const bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    require(is_list ? data_bytes != 0 && data_bytes % sizeof(int) == 0 : data_bytes == sizeof(int),
            "the size of the value is wrong");
    const std::span<int> values = array_of(static_cast<int*>(data), data_bytes / sizeof(int));
    std::ranges::fill(values, CU_DEVICE_INVALID);
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY) {
      values[0] = common_value(*range, pointer, bytes, &uma_page_info::read_mostly, 0);
    } else if (attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION) {
      values[0] = place_numbered(
          common_value(*range, pointer, bytes, &uma_page_info::preferred_device, -1));
    } else if (attribute == CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION) {
      const std::lock_guard lock(order_mutex());
      values[0] = range->hints.prefetches.common(pointer, pointer + bytes);
    } else {
      require(is_list, "there is no such attribute");
      auto next = values.begin();
      const std::lock_guard lock(order_mutex());
      for (const auto& [device, runs] : range->hints.accessors) {
        if (next != values.end() && runs.common(pointer, pointer + bytes) == device)
          *next++ = device;
      }
    }
  });
}

// The host and all streams may use managed memory at any time, so there is nothing to change.
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr pointer, size_t bytes,
                                unsigned int flags) {
  return driver_call([&] {
    stream_at(stream);
    managed_range(pointer, std::max<size_t>(bytes, 1));
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
                flags == CU_MEM_ATTACH_SINGLE,
            "there is no such way to attach memory");
  });
}
