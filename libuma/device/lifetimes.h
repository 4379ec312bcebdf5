// How memory begins its life, for --check and --strict.
#pragma once

#include "libuma/device/process.h"
#include "libuma/vm/place.h"

namespace uma::lib {

// What the checker knows a byte by: its fabric address, unless its allocation is interleaved. That
// is logged as one run on a node that does not exist.
uint64_t logged_place(Process& process, const Place& place);
// 0 if the pointer leads nowhere, or nothing is logged.
uint64_t logged_place(Process& process, const void* pointer);

// Tells the observer of an allocation or an import, which this process has at `address`, or at 0
// if it is a uma_mem.
void note_reference(Process& process, check::Kind kind, const program::Extent& whole,
                    VirtualAddress address);

// Only the start of it, so that a large allocation stays sparse.
void fill_with_junk(Process& process, const program::Extent& allocation);

}  // namespace uma::lib
