// A range of addresses together with the entry that covers it.
#pragma once

#include <uma/memory.h>

#include <algorithm>

#include "libuma/port/observer.h"
#include "libuma/support/error.h"
#include "libuma/vm/page_table.h"
#include "libuma/window/hidden.h"

namespace uma::lib {

// A range of addresses that one entry covers, or several that are joined, or ordinary memory.
struct Place {
  VirtualAddress address;
  bool foreign;  // ordinary memory, with no entry
  Entry entry;
  // It runs on past `entry`, so it is reached in none of these ways: only copy() and fill() take
  // it.
  bool has_seam = false;

  bool local() const { return foreign || native() != nullptr; }
  bool paged() const { return !foreign && !has_seam && entry.paged(); }
  // Whether an access is a plain packet to fabric_address().
  bool by_packets() const { return !local() && !paged() && !has_seam && entry.aperture == nullptr; }
  // A paged place as its extent's home has it, past the pager.
  Place at_home() const {
    Place home = *this;
    home.entry.backing = Entry::kRemote;
    return home;
  }
  // The same place by packets, if it was native.
  Place diverted() const {
    Place same = *this;
    if (native() != nullptr) same.entry.diverted = true;
    return same;
  }
  // For a Pin: null unless it is native.
  const Entry* native() const { return !foreign && !has_seam && entry.native() ? &entry : nullptr; }
  FabricAddress fabric_address() const { return entry.extent.address + offset(); }
  Operation operation(Opcode opcode, size_t bytes) const {
    return {fabric_address(), entry.extent.key, static_cast<uint32_t>(bytes), opcode};
  }
  Place operator+(size_t bytes) const { return {address + bytes, foreign, entry, has_seam}; }
  // From the entry's base.
  uint64_t offset() const { return address - entry.extent.base; }
  unsigned mode() const { return entry.extent.flags & UMA_MODE_MASK; }
  bool posts(Delivery delivery) const {
    // The diversion may end at any time, and a native load would then pass the write.
    if (!foreign && entry.diverted) return false;
    return delivery == Delivery::kByMode ? !foreign && mode() == UMA_POSTED
                                         : delivery == Delivery::kPost;
  }
};

// Where libuma itself reaches a local() place.
inline void* memory_of(const Place& place) {
  return (place.address + (place.foreign ? 0 : hidden_offset)).pointer();
}

// Packets end at multiples of their size, so that no aligned word is split between two.
inline size_t chunk_at(VirtualAddress address, size_t left) {
  return std::min(left, kMaxPayloadBytes - address.value % kMaxPayloadBytes);
}

// If `status` is a failure, leads its sentence with "cannot <verb> N bytes at <address>".
inline uma_status in_context(uma_status status, const char* verb, VirtualAddress address,
                             size_t bytes) {
  if (status == UMA_OK) return UMA_OK;
  return fail_while(status, "cannot %s %zu byte%s at %p", verb, bytes, bytes == 1 ? "" : "s",
                    address.pointer());
}

}  // namespace uma::lib
