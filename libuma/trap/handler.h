// The fault handler, and how an access that cannot be served reaches the program.
#pragma once

#include <uma/status.h>

#include "protocol/fabric/address.h"

namespace uma::lib {

// It stays for the life of the process, and with no window passes every signal on.
void install_fault_handler();

// For a wrapper that has no way to return an error: does what a failed pointer access does, with
// `caller` as the instruction. Returns if the program's handler does, and the wrapper tries again.
void raise_access_failure(uma_status status, VirtualAddress address, const void* caller);

// How many instructions this process has had emulated.
uint64_t trap_count();

}  // namespace uma::lib
