// Allocating and freeing fabric memory.
#pragma once

#include "libuma/device/process.h"

namespace uma::lib {

uma_status check_allocation(size_t bytes, unsigned flags);
// Sends a record that allocates. Frees that were put off are not left in its way.
uma_status ask_for_memory(Process& process, RecordKind kind, Bytes record, program::Extent& extent);
// At `base` unless that is 0. It stays open to peers, under --strict too.
uma_status allocate(Process& process, PortId port, size_t bytes, unsigned flags,
                    VirtualAddress base, program::Extent& extent, uint32_t shape = 0);
// As the program's own uma_alloc.
uma_status allocate_for_program(Process& process, PortId port, size_t bytes, unsigned flags,
                                void*& pointer);
// Drops one reference, after the queued work that may use it. Null is no failure. Memory that has
// no address of its own is given with its `place`.
uma_status free_memory(Process& process, void* pointer, std::optional<FabricAddress> place = {});

// The extent of the whole allocation that `extent` is, or is a stripe of.
uma_status find_whole(Process& process, program::Extent& extent);

}  // namespace uma::lib
