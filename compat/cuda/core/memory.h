// Allocating device, managed and pinned memory.
#pragma once

#include <uma/memory.h>

#include "compat/cuda/core/context.h"

namespace uma::cuda::api {

// "from cudaMalloc", after this thread's call.
std::string origin_of_call();

// The range owns the reference to libuma's memory. These do not add it to the map.
Range allocate_fabric(Range::Kind kind, const Device& device, size_t bytes);
Range adopt_fabric(Range::Kind kind, const Device& user, const uma_pointer_info& memory);
Range allocate_pinned(const Context& context, size_t bytes, unsigned flags);

void check_access_flags(CUmemAccess_flags flags);

// Each takes a reference.
uma_pointer_info import_memory(const uma_handle& handle);
uma_pointer_info import_from_this_node(const uma_handle& handle);

// Fails unless a range of one of these kinds starts there. `what` follows "is not".
RangePointer allocation_at(uint64_t address, std::initializer_list<Range::Kind> kinds,
                           const char* what);
// Waits for the work of the range's own context and of the current one, as CUDA does before a free.
void await_users_of(const Range& range);
void free_when_idle(const RangePointer& range);

}  // namespace uma::cuda::api
