// The calls of <uma/pools.h>.
#include <uma/pools.h>

#include "libuma/device/allocation.h"
#include "libuma/device/device_numbers.h"
#include "libuma/device/lifetimes.h"
#include "libuma/device/queued_work.h"
#include "libuma/device/strict.h"
#include "libuma/support/arguments.h"
#include "protocol/program/devices.h"
#include "protocol/program/mapping_records.h"

using namespace uma;
using namespace uma::lib;

namespace {

constexpr size_t kDefaultStripeBytes = 2 * kMiB;

uma_status list_pools(Process& process, std::vector<int>& devices) {
  program::PoolSet pools{};
  const uma_status status = process.queue().call(program::kListPools, {}, writable_bytes_of(pools));
  if (status != UMA_OK) return fail_while(status, "cannot list the pools");
  for (int node = 0; node < std::ssize(pools.has); ++node) {
    if (pools.has[node] != 0) devices.push_back(UMA_POOL_DEVICE(node));
  }
  return UMA_OK;
}

uma_status choose_pools(Process& process, const int* pools, int count,
                        program::InterleaveRecord& record) {
  std::vector<int> devices;
  if (pools == nullptr && count == 0) {
    UMA_TRY(list_pools(process, devices));
    if (devices.empty()) {
      return fail(UMA_ERROR_UNKNOWN_DEVICE,
                  "no pool is within reach; start the fabric with --pool, or run `uma pool add`");
    }
    devices.resize(std::min<size_t>(devices.size(), UMA_MAX_INTERLEAVE));
  } else if (pools != nullptr && count > 0 && count <= UMA_MAX_INTERLEAVE) {
    devices.assign(pools, pools + count);
  } else {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "give 1 to %d pools, or NULL and 0 for all of them",
                UMA_MAX_INTERLEAVE);
  }
  for (const int device : devices) {
    const PortId port = port_of_device(process.gpus(), device);
    if (port.device() != kPoolDevice) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "%s is not a pool",
                  name_of_device(process.gpus(), port).c_str());
    }
    if (std::ranges::count(devices, device) > 1)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "pool %d is named twice", port.node());
    record.pools[record.count++] = port.node();
  }
  return UMA_OK;
}

}  // namespace

int uma_host_device() {
  const Process* process = Process::current();
  return process != nullptr ? UMA_HOST_DEVICE(process->node()) : -1;
}

uma_status uma_pool_list(int* devices, int capacity, int* count) {
  return with_process([&](Process& process) {
    require_pointer(count, "count");
    if (capacity < 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "the capacity is negative");
    if (capacity > 0) require_pointer(devices, "devices");
    std::vector<int> found;
    UMA_TRY(list_pools(process, found));
    *count = static_cast<int>(found.size());
    std::copy_n(found.begin(), std::min(capacity, *count), devices);
    return UMA_OK;
  });
}

uma_status uma_memory_query(int device, uma_memory_info* info) {
  return with_process([&](Process& process) {
    const PortId port = port_of_device(process.gpus(), device);
    program::UsageRecord usage{};
    const uma_status status =
        process.queue().call(program::kUsage, {bytes_of(port)}, writable_bytes_of(usage));
    if (status != UMA_OK) {
      return fail_while(status, "cannot ask %s", name_of_device(process.gpus(), port).c_str());
    }
    return give(info, {.capacity = usage.capacity_bytes,
                       .used = usage.used_bytes,
                       .quota = usage.quota_bytes,
                       .available = usage.available_bytes});
  });
}

uma_status uma_alloc_interleaved(const int* pools, int count, size_t stripe_bytes, size_t bytes,
                                 unsigned flags, void** ptr) {
  return with_process([&](Process& process) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    // Several pools can hold more than one device does.
    UMA_TRY(check_allocation(std::min(bytes, kMaxDeviceBytes), flags));
    if ((flags & UMA_MODE_MASK) == UMA_MANAGED) {
      return fail(UMA_ERROR_INVALID_ARGUMENT,
                  "managed memory has no fixed place, so it cannot be interleaved");
    }
    if (stripe_bytes % program::kStripeUnitBytes != 0 || stripe_bytes > kMaxDeviceBytes) {
      return fail(UMA_ERROR_INVALID_ARGUMENT,
                  "a stripe is a multiple of 64 KiB, up to 512 GiB, and not %zu bytes",
                  stripe_bytes);
    }
    auto& strict = process.feature<Strict>();
    flags = strict.allocation_flags(flags);
    program::InterleaveRecord record{bytes, stripe_bytes != 0 ? stripe_bytes : kDefaultStripeBytes,
                                     flags};
    UMA_TRY(choose_pools(process, pools, count, record));
    // Each stripe is mapped when it is first used.
    program::Extent first{};
    const uma_status status =
        ask_for_memory(process, program::kInterleave, bytes_of(record), first);
    if (status != UMA_OK) return fail_while(status, "cannot interleave %zu bytes", bytes);
    program::Extent whole = first;
    whole.bytes = bytes;
    note_reference(process, check::Kind::kAllocate, whole, whole.base);
    strict.allocated(first.base);
    process.feature<QueuedWork>().hold(first.base, {first.base, bytes});
    *ptr = first.base.pointer();
    return UMA_OK;
  });
}
