#include "compat/cuda/core/contexts.h"

#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {
namespace {

constexpr size_t kMaxContextDepth = 64;
// Work that cannot be stopped, such as a host function, must not keep a process from exiting.
constexpr Duration kPatienceAtExit = 1s;

struct Primary {
  uint64_t handle = new_handle();
  ContextPointer context;
  unsigned flags = 0;
  unsigned retains = 0;
  bool is_retained_by_runtime = false;
};

struct ContextTable {
  std::mutex mutex;
  std::vector<ContextPointer> live;
  std::array<Primary, kMaxDevices> primaries;
};

ContextTable& context_table() {
  static auto& table = *new ContextTable;
  return table;
}

constinit thread_local struct {
  std::array<CUcontext, kMaxContextDepth> handles{};
  size_t depth = 0;
} context_stack;

// For these two, the table is locked.
ContextPointer add_context(const Device& device, unsigned flags, uint64_t handle) {
  auto context = std::make_shared<Context>(device, flags, handle);
  context->legacy_stream = create_stream(context, Stream::kLegacy, 0);
  context_table().live.push_back(context);
  publish(context);
  return context;
}

Primary& started_primary(const Device& device) {
  Primary& primary = context_table().primaries[device.ordinal];
  if (!primary.context) primary.context = add_context(device, primary.flags, primary.handle);
  return primary;
}

const Device* device_with_primary(CUcontext handle) {
  for (const Device& device : this_node().devices) {
    if (context_table().primaries[device.ordinal].handle == address_of(handle)) return &device;
  }
  return nullptr;
}

// Its handle has been retired.
void tear_down(const ContextPointer& context) {
  for (const Marker& marker : pending_work(*context)) marker.wait();
  context->stopping = true;
  // Other threads may have queued more.
  for (const Marker& marker : pending_work(*context)) marker.wait();
  {
    const std::lock_guard lock(context_table().mutex);
    if (std::erase(context_table().live, context) == 0) return;
  }
  destroy_streams_of(*context);
  retire_objects_of(context->id);
  {
    const std::lock_guard lock(context->images_mutex);
    context->images = nullptr;
  }
  address_map().remove_all_of(context->id);
}

// Whoever retains it once the table is unlocked gets a new context, and not the dying one.
void end_primary(Primary& primary, std::unique_lock<std::mutex> table_lock) {
  const ContextPointer context = std::exchange(primary.context, nullptr);
  primary.is_retained_by_runtime = false;
  retire(primary.handle);
  table_lock.unlock();
  if (context) tear_down(context);
}

// It runs after the program's exit handlers and destructors, and before libuma's.
[[gnu::destructor]] void stop_contexts_at_exit() {
  if (!has_started()) return;
  const std::vector<ContextPointer> contexts = all_contexts();
  for (const ContextPointer& context : contexts) context->stopping = true;
  const TimePoint deadline = Clock::now() + kPatienceAtExit;
  for (const ContextPointer& context : contexts) {
    for (const Marker& marker : pending_work(*context)) marker.wait_until(deadline);
  }
  refuse_calls();
}

}  // namespace

ContextPointer create_context(const Device& device, unsigned flags) {
  const std::lock_guard lock(context_table().mutex);
  return add_context(device, flags, new_handle());
}

void destroy_context(const ContextPointer& context) {
  forbid_waiting_in_host_function();
  retire(context->handle);
  tear_down(context);
}

std::vector<ContextPointer> all_contexts() {
  const std::lock_guard lock(context_table().mutex);
  return context_table().live;
}

ContextPointer retain_primary(const Device& device) {
  const std::lock_guard lock(context_table().mutex);
  Primary& primary = started_primary(device);
  ++primary.retains;
  return primary.context;
}

ContextPointer hold_primary(const Device& device) {
  const std::lock_guard lock(context_table().mutex);
  Primary& primary = started_primary(device);
  primary.is_retained_by_runtime = true;
  return primary.context;
}

void release_primary(const Device& device) {
  forbid_waiting_in_host_function();
  std::unique_lock lock(context_table().mutex);
  Primary& primary = context_table().primaries[device.ordinal];
  if (primary.retains == 0) {
    fail(cudaErrorDeviceUninitialized, "the primary context of device %d is not retained",
         device.ordinal);
  }
  if (--primary.retains == 0 && !primary.is_retained_by_runtime)
    end_primary(primary, std::move(lock));
}

void reset_primary(const Device& device) {
  forbid_waiting_in_host_function();
  end_primary(context_table().primaries[device.ordinal], std::unique_lock(context_table().mutex));
}

bool is_primary(const Context& context) {
  return device_with_primary(context.as<CUcontext>()) != nullptr;
}

void set_primary_flags(const Device& device, unsigned flags) {
  require_flags(flags, CU_CTX_FLAGS_MASK);
  const std::lock_guard lock(context_table().mutex);
  Primary& primary = context_table().primaries[device.ordinal];
  primary.flags = flags;
  if (primary.context) primary.context->flags = flags;
}

PrimaryState primary_state(const Device& device) {
  const std::lock_guard lock(context_table().mutex);
  const Primary& primary = context_table().primaries[device.ordinal];
  return {primary.flags, primary.context != nullptr};
}

ContextPointer context_at(CUcontext handle) {
  this_node();
  if (ContextPointer context = find<Context>(handle)) return context;
  if (const Device* device = device_with_primary(handle)) {
    const std::lock_guard lock(context_table().mutex);
    Primary& primary = context_table().primaries[device->ordinal];
    primary.is_retained_by_runtime |= this_call().is_runtime;
    if (!primary.context && (primary.retains != 0 || primary.is_retained_by_runtime))
      primary.context = add_context(*device, primary.flags, primary.handle);
    if (primary.context) return primary.context;
  }
  if (handle == nullptr) fail(cudaErrorDeviceUninitialized, "this thread has no context");
  fail(handle == current_handle() ? cudaErrorContextIsDestroyed : cudaErrorDeviceUninitialized,
       "%p is not a context, or has been destroyed", static_cast<void*>(handle));
}

CUcontext current_handle() {
  return context_stack.depth != 0 ? context_stack.handles[context_stack.depth - 1] : nullptr;
}

void set_current(CUcontext handle) {
  if (context_stack.depth != 0) --context_stack.depth;
  if (handle != nullptr) push_current(handle);
}

void push_current(CUcontext handle) {
  if (context_stack.depth == kMaxContextDepth)
    fail(cudaErrorMemoryAllocation, "a thread can push at most %zu contexts", kMaxContextDepth);
  context_stack.handles[context_stack.depth++] = handle;
}

CUcontext pop_current() {
  if (context_stack.depth == 0) fail(cudaErrorDeviceUninitialized, "this thread has no context");
  return context_stack.handles[--context_stack.depth];
}

ContextPointer current_context_even_if_failed() {
  if (current_handle() == nullptr && this_call().is_runtime)
    set_current(hold_primary(device_at(0))->as<CUcontext>());
  return context_at(current_handle());
}

ContextPointer current_context() {
  ContextPointer context = current_context_even_if_failed();
  context->check_healthy();
  return context;
}

const Device& current_device() {
  if (current_handle() == nullptr) return device_at(0);
  const Device* device = device_with_primary(current_handle());
  return device != nullptr ? *device : context_at(current_handle())->device;
}

}  // namespace uma::cuda::api
