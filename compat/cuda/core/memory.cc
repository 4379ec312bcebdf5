#include "compat/cuda/core/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cinttypes>

#include "compat/cuda/core/capture.h"
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/recording.h"

namespace uma::cuda::api {
namespace {

constexpr uint64_t kMaxAllocationBytes = uint64_t{1} << 46;

std::shared_ptr<void> own_fabric(void* memory) {
  return {memory, [](void* owned) { uma_free(owned); }};
}

ptx::Region::Kind path_to(int number) {
  return is_native(number) ? ptx::Region::kDirect : ptx::Region::kRemote;
}

}  // namespace

std::string origin_of_call() { return text("from %s", this_call().name); }

Range allocate_fabric(Range::Kind kind, const Device& device, size_t bytes) {
  const bool is_managed = kind == Range::kManaged;
  if (bytes > (is_managed ? kMaxAllocationBytes : this_node().capacity)) {
    fail(cudaErrorMemoryAllocation, "%zu bytes are more than the %" PRIu64 " of device %d", bytes,
         this_node().capacity, device.ordinal);
  }
  void* memory = nullptr;
  const LoggedAs logged(kind != Range::kVariable ? check::kUndefined : 0U);
  check(uma_alloc(device.number, bytes, is_managed ? UMA_MANAGED : UMA_DIRECT, &memory));
  Range range{.kind = kind,
              .begin = address_of(memory),
              .bytes = bytes,
              .device = device.ordinal,
              .backing = own_fabric(memory)};
  if (kind != Range::kVariable) range.origin = origin_of_call();
  if (!is_managed) range.path = path_to(device.number);
  return range;
}

Range adopt_fabric(Range::Kind kind, const Device& user, const uma_pointer_info& memory) {
  const Device* home = find_device_numbered(memory.device);
  return {.kind = kind,
          .origin = origin_of_call(),
          .begin = address_of(memory.base),
          .bytes = memory.bytes,
          .device = (home != nullptr ? *home : user).ordinal,
          .path = path_to(memory.device),
          .node = memory.node != this_node().id ? memory.node : -1,
          .user = user.ordinal,
          .backing = own_fabric(memory.base)};
}

// It is ordinary memory, so the kernel and other libraries take it as they take any.
Range allocate_pinned(const Context& context, size_t bytes, unsigned flags) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    fail(cudaErrorMemoryAllocation, "the host cannot give %zu bytes", bytes);
  Range range{.kind = Range::kPinned,
              .origin = origin_of_call(),
              .begin = address_of(memory),
              .bytes = bytes,
              .device = context.device.ordinal,
              .context_id = context.id,
              .flags = flags,
              .backing = {memory, [bytes](void* owned) { munmap(owned, bytes); }}};
  record_host_memory(range);
  return range;
}

void check_access_flags(CUmemAccess_flags flags) {
  require(flags == CU_MEM_ACCESS_FLAGS_PROT_NONE || flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
              flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
          "there is no such access");
}

uma_pointer_info import_memory(const uma_handle& handle) {
  void* memory = nullptr;
  check(uma_import(&handle, 0, &memory));
  uma_pointer_info info{sizeof info};
  const uma_status status = uma_pointer_query(memory, &info);
  if (status != UMA_OK) uma_free(memory);
  check(status);
  return info;
}

uma_pointer_info import_from_this_node(const uma_handle& handle) {
  const uma_pointer_info info = import_memory(handle);
  if (info.node == this_node().id) return info;
  uma_free(info.base);
  fail(
      cudaErrorInvalidResourceHandle,
      "the handle is from node %d, and this process is on node %d; only fabric handles cross nodes",
      info.node, this_node().id);
}

RangePointer allocation_at(uint64_t address, std::initializer_list<Range::Kind> kinds,
                           const char* what) {
  RangePointer range = address_map().find(address);
  if (range && range->begin == address && std::ranges::count(kinds, range->kind) != 0) return range;
  fail(cudaErrorInvalidValue, "%#" PRIx64 " is not %s: %s", address, what,
       current_context_even_if_failed()->describe(address).c_str());
}

void await_users_of(const Range& range) {
  forbid_during_capture();
  forbid_waiting_in_host_function();
  const ContextPointer current = current_context_even_if_failed();
  for (const ContextPointer& context : all_contexts()) {
    // Waiting for other GPUs too could deadlock with their kernels that wait for this one's.
    if (context != current && context->id != range.context_id) continue;
    for (const Marker& marker : pending_work(*context)) marker.wait();
  }
}

void free_when_idle(const RangePointer& range) {
  await_users_of(*range);
  require(address_map().remove(range), "another thread has freed it");
  current_context_even_if_failed()->check_healthy();
}

}  // namespace uma::cuda::api
