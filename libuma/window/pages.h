// Gives pages of the window private contents and takes them away again, on either back end.
//
// With userfaultfd they are anonymous memory. Otherwise they are filled in a memory file and then
// mapped, and each run with one protection costs the process a mapping.
//
// All of it is safe in a signal handler, and needs the program's handlers kept off this thread.
// Addresses and sizes are whole pages of one open range. The caller knows which pages are present,
// and keeps two threads from changing the same one.
#pragma once

#include <uma/status.h>

#include <cstddef>

#include "protocol/fabric/address.h"

namespace uma::lib {

enum class Protection : uint8_t { kRead = 1, kWrite = 2 };

// Prepares a range that has no access now. Its pages are absent: a touch traps. The result is for
// close_pages(), after which the range needs unmap().
[[nodiscard]] bool open_pages(VirtualAddress address, size_t bytes);
void close_pages(VirtualAddress address, size_t bytes, bool opened);

// Makes absent pages present. No thread sees one half filled. After a failure all are absent.
uma_status fill_pages(VirtualAddress address, const void* data, size_t bytes,
                      Protection protection);
// For present pages. Once kRead returns, every earlier store is in them and every later one traps.
// At the limit on mappings, kRead protects the writable neighbours too, and kWrite may fail.
uma_status protect_pages(VirtualAddress address, size_t bytes, Protection protection);
// Makes pages absent, if they are not, and frees their memory. At the limit on mappings it may fail
// and leave some as they were, but not for a range that has no present page on either side.
[[nodiscard]] bool drop_pages(VirtualAddress address, size_t bytes);

// Frees anonymous pages. A range needs it between registration and access: a debugger's read leaves
// a page of zeros even where there is no access, and that page would not trap.
void discard_pages(VirtualAddress address, size_t bytes);

// Whether present pages take too many of the process's mappings. Each call above may add two, so
// ask after them, and drop pages until this is false or none are left.
bool pages_are_crowded();

// With the window: at its release, and in a forked child.
void forget_pages();

}  // namespace uma::lib
