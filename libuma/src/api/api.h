// What the C calls share: checks of their arguments.
#pragma once

#include <algorithm>
#include <cstring>

#include "libuma/src/api/handle.h"
#include "libuma/src/session.h"

namespace uma::lib {

template <class T>
void require_pointer(T* pointer, const char* name) {
  if (pointer == nullptr) throw Failure(UMA_ERROR_INVALID_ARGUMENT, std::string(name) + " is null");
}

// Writes as much of a struct that may grow as the caller's version has room for.
template <class Info>
uma_status give(Info* place, Info info) {
  require_pointer(place, "info");
  info.size = place->size;
  if (info.size <= sizeof info.size) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "set info.size to sizeof the struct first");
  }
  std::memcpy(place, &info, std::min(info.size, sizeof info));
  return UMA_OK;
}

// Throws a Failure unless it is a handle of this cluster.
Handle open_handle(const Session& session, const uma_handle* opaque);

// uma_alloc, at `base` unless that is 0.
uma_status allocate(Session& session, PortId port, size_t bytes, unsigned flags,
                    VirtualAddress base, program::Extent& extent, uint32_t shape = 0);
// The extent of the whole allocation that `extent` is, or is a stripe of.
uma_status find_whole(Session& session, program::Extent& extent);
uma_status check_allocation(size_t bytes, unsigned flags);

}  // namespace uma::lib
