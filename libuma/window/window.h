// The address window: the range in which every process sees fabric memory, and what backs each
// part.
#pragma once

#include <uma/status.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/arch/page.h"
#include "base/virtual_address.h"

namespace uma::lib {

// Both are 0 while no window is reserved. They are here only so that touches_window() inlines.
inline constinit std::atomic<uintptr_t> window_begin{0};
inline constinit std::atomic<uintptr_t> window_end{0};

// Every memcpy in the process asks this. The heap and the stacks fail its first comparison.
inline bool touches_window(const volatile void* pointer, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(pointer);
  return first < window_end.load(std::memory_order_relaxed) &&
         first + bytes > window_begin.load(std::memory_order_relaxed);
}

// Chooses the back end, and reserves the window with no access.
// These two are not for signal handlers, and the caller keeps them from running at once.
uma_status reserve_window(VirtualAddress base, size_t bytes);
void release_window();
// Makes the window reach to `end`, unless those addresses cannot be had. Not for signal handlers.
bool extend_window(VirtualAddress end);

// The rest is safe in a signal handler. Addresses and sizes are multiples of kPageBytes.

// Maps part of a file. UMA_ERROR_LIMIT means that the process has too many mappings (ENOMEM):
// unmap() some and try again.
uma_status map_native(VirtualAddress address, size_t bytes, int fd, uint64_t offset, bool writable);
// Shows what map_native() put at `from` at `to` as well, for when the file has been closed.
uma_status map_again(VirtualAddress from, VirtualAddress to, size_t bytes);
// Hands a range that has no access now to the back end. It traps before, during and after the call.
void map_remote(VirtualAddress address, size_t bytes);
// Takes all access away again, so the next touch calls resolve(). At the limit on mappings it
// fails, and changes nothing, for a range that shares one mapping with both its neighbours.
[[nodiscard]] bool unmap(VirtualAddress address, size_t bytes);
// For a range that has just gone out of use, within a gap of which nothing is in use. Linux frees a
// page table only when all that it covers is unmapped at once.
void free_page_tables(VirtualAddress address, size_t bytes, VirtualAddress gap_begin,
                      VirtualAddress gap_end);
// Lets a debugger write a copy over a page that traps. It goes on trapping.
bool open_to_debugger(VirtualAddress page);

// Changes with every map_native() and unmap().
uint64_t mapping_generation();

// True in a child forked while the window was reserved. It has no fabric memory, and must leave
// its parent's rings alone.
bool in_forked_child();

}  // namespace uma::lib
