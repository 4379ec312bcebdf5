// The driver's calls that share allocations between the processes of a node.
#include <uma/pools.h>

#include <algorithm>
#include <bit>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/memory.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

struct Opening;

// What a range of kind kOpened is backed by. Memory has one address, however often it is opened.
struct Opened {
  std::shared_ptr<void> memory;
  std::vector<const Opening*> openings{};
};

constinit std::mutex opened_mutex;

std::vector<const Opening*>& openings_of(const Range& range) {
  return static_cast<Opened*>(range.backing.get())->openings;
}

// One call that opened a handle. It goes with its context.
struct Opening : Object {
  Opening(const Context& context, RangePointer memory)
      : Object(context.id), device(context.device.ordinal), range(std::move(memory)) {}
  ~Opening() override {
    const std::lock_guard lock(opened_mutex);
    std::vector<const Opening*>& all = openings_of(*range);
    std::erase(all, this);
    if (std::ranges::count(all, device, &Opening::device) == 0)
      (*range->rights)[device] = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    address_map().touch();
    if (all.empty()) address_map().remove(range);
  }

  const int device;
  const RangePointer range;
};

}  // namespace

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr pointer) {
  return driver_call([&] {
    const ContextPointer context = current_context();
    const RangePointer range = address_map().find(pointer);
    if (!range || range->kind != Range::kDevice)
      fail(cudaErrorInvalidValue, "%#llx is not memory from cudaMalloc: %s", pointer,
           context->describe(pointer).c_str());
    uma_handle shared{};
    check(uma_export(pointer_to(range->begin), &shared));
    given(handle) = std::bit_cast<CUipcMemHandle>(shared);
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* pointer, CUipcMemHandle handle, unsigned int flags) {
  return driver_call([&] {
    given(pointer) = 0;
    require_flags(flags, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    const ContextPointer context = current_context();
    const uma_pointer_info memory = import_from_this_node(std::bit_cast<uma_handle>(handle));
    Range fresh = adopt_fabric(Range::kOpened, context->device, memory);
    if (memory.device == uma_host_device())
      fail(cudaErrorInvalidResourceHandle, "the handle is an event's");
    std::shared_ptr<Opening> opening;  // it goes after the lock
    const std::lock_guard lock(opened_mutex);
    RangePointer range = address_map().find(fresh.begin);
    if (range && range->kind != Range::kOpened)
      fail(cudaErrorDeviceUninitialized, "a process cannot open the handle of its own memory");
    if (!range) {
      fresh.rights = std::make_shared<Rights>();
      fresh.backing = std::make_shared<Opened>(Opened{fresh.backing});
      range = address_map().add(std::move(fresh));
    }
    publish(opening = std::make_shared<Opening>(*context, range));
    openings_of(*range).push_back(opening.get());
    (*range->rights)[context->device.ordinal] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    *pointer = range->begin;
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr pointer) {
  return driver_call([&] {
    const RangePointer range = allocation_at(pointer, {Range::kOpened}, "from an IPC handle");
    await_users_of(*range);
    const uint64_t current = current_context_even_if_failed()->id;
    std::unique_lock lock(opened_mutex);
    const std::vector<const Opening*>& all = openings_of(*range);
    require(!all.empty(), "another thread has closed it");
    const auto own = std::ranges::find(all, current, &Opening::owner);
    const uint64_t closed = (own != all.end() ? *own : all.front())->handle;
    lock.unlock();
    retire(closed);
  });
}
