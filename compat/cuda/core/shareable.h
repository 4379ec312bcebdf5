// Handles that other processes can use: 64 bytes for any node, or a descriptor for this one.
#pragma once

#include <uma/memory.h>

#include <memory>

#include "compat/cuda/core/call.h"

namespace uma::cuda::api {

// Fails unless a handle of these types can be asked for.
void check_handle_types(unsigned long long types);

// Writes a handle of that type, which `allowed` must have. A descriptor keeps `held` alive until
// every copy of it is closed.
void export_shareable(void* shareable, int type, unsigned long long allowed,
                      const uma_handle& handle, std::shared_ptr<const void> held);
uma_handle import_shareable(const void* shareable, int type);
// Lets go of what only closed descriptors hold.
void collect_closed_descriptors();

}  // namespace uma::cuda::api
