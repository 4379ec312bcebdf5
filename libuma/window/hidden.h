// Under `uma run --check` even native memory must trap. So it is mapped in a second window, which
// only libuma uses, and the program's own stays empty.
#pragma once

#include <uma/status.h>

#include <cstddef>

#include "protocol/fabric/address.h"

namespace uma::lib {

// From an address in the program's window to the same in the hidden one; 0 while there is none.
inline constinit uint64_t hidden_offset = 0;

// It may cover only the start of the window. Throws a Failure if not even that can be had.
void reserve_hidden(VirtualAddress base, size_t bytes);
void release_hidden();

// These two are safe in a signal handler.

// Fails if there is a hidden window, and the range is beyond it.
uma_status check_hidden(VirtualAddress address, size_t bytes);
void unmap_hidden(VirtualAddress address, size_t bytes);

}  // namespace uma::lib
