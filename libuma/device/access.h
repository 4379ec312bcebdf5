// Access to fabric memory by virtual address: what the trap, the libc wrappers and the API share.
//
// Everything here may run in a signal handler: it allocates nothing, throws nothing, and takes no
// lock that the interrupted thread could hold. A failure leaves its sentence in uma_last_error().
#pragma once

#include <uma/status.h>

#include <cstddef>

#include "libuma/vm/pager.h"

namespace uma::lib {

// How this process reaches a run of addresses.
enum class Path {
  kForeign,  // ordinary memory, outside the window
  kNative,   // HBM that is mapped: the CPU and the kernel can use it
  kRemote,   // every access is a packet
  kPaged,    // the CPU can use it, by way of faults that bring pages in; the kernel cannot
};

struct Region {
  Path path;
  VirtualAddress end;  // the first address that may be reached differently
  bool writable;
};

// Says how `address` is reached, and maps it on first touch. After kNative, retrying a faulted
// instruction succeeds unless it writes and the region is not writable.
uma_status resolve(VirtualAddress address, Region& region);

bool is_managed(const void* pointer);
// False for a multicast pointer, whose copies have no one old value.
bool takes_atomics(VirtualAddress address);
// Null while the process is not attached.
Observer* current_observer();

// Hands a fault to the pager. The program's signal handlers must be held back.
uma_status fault(VirtualAddress address, bool write, Served& served);

// These take addresses of any reach; `data` is ordinary memory. A range that leaves its region
// for a guard page is out of bounds, and none of it is accessed.
// A store follows the memory's mode: it waits if direct, and does not if posted.
uma_status load(void* data, VirtualAddress address, size_t bytes);
uma_status store(VirtualAddress address, const void* data, size_t bytes);
// Stores byte i where bit i of `mask` is set, and needs only those bytes to exist. bytes <= 64.
uma_status store_masked(VirtualAddress address, const void* data, size_t bytes, uint64_t mask);
// Need not be aligned, as on x86, but lies in one region. `expected` is for kCompareSwap.
// Always waits, and writes the previous value to `old`.
uma_status atomic(VirtualAddress address, AtomicOp op, size_t bytes, const void* operand,
                  const void* expected, void* old);

// memmove and memset on any pointers. They complete as the destination's mode says.
uma_status move(void* destination, const void* source, size_t bytes);
uma_status fill(void* destination, unsigned char value, size_t bytes);

}  // namespace uma::lib
