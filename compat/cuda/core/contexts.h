// The lives of contexts, and which one each thread uses.
#pragma once

#include "compat/cuda/core/context.h"

namespace uma::cuda::api {

ContextPointer create_context(const Device& device, unsigned flags);
// Waits for its work, and frees all that belongs to it. It is not a primary one.
void destroy_context(const ContextPointer& context);
std::vector<ContextPointer> all_contexts();

// A device's primary context has the same handle for ever. The runtime retains it once.
ContextPointer retain_primary(const Device& device);
// Until it is reset, as the runtime does.
ContextPointer hold_primary(const Device& device);
void release_primary(const Device& device);
void reset_primary(const Device& device);
bool is_primary(const Context& context);
void set_primary_flags(const Device& device, unsigned flags);
struct PrimaryState {
  unsigned flags;
  bool is_active;
};
PrimaryState primary_state(const Device& device);

// This also starts a primary context that has been reset.
ContextPointer context_at(CUcontext handle);

// This thread's stack.
CUcontext current_handle();
void set_current(CUcontext handle);
void push_current(CUcontext handle);
CUcontext pop_current();

// A call of the runtime makes device 0 current if none is. Only the second fails with the sticky
// error.
ContextPointer current_context_even_if_failed();
ContextPointer current_context();
// The runtime's current device. It starts no context.
const Device& current_device();

}  // namespace uma::cuda::api
