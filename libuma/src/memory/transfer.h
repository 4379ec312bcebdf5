// Copies, fills and atomics on any pointers, under the rules of access.h.
#pragma once

#include <algorithm>

#include "libuma/src/session.h"

namespace uma::lib {

enum class Completion {
  kByMode,  // as the destination's mode says
  kWait,
  kPost,
};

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
  // For a Pin: null unless it is native.
  const Entry* native() const { return !foreign && !has_seam && entry.native() ? &entry : nullptr; }
  FabricAddress fabric_address() const {
    return entry.extent.address + (address - entry.extent.base);
  }
  Operation operation(Opcode opcode, size_t bytes) const {
    return {fabric_address(), entry.extent.key, static_cast<uint32_t>(bytes), opcode};
  }
  Place operator+(size_t bytes) const { return {address + bytes, foreign, entry, has_seam}; }
  bool posts(Completion completion) const;
};

// Finds the range, and checks its bounds and rights.
uma_status locate(Session& session, VirtualAddress address, size_t bytes, bool write, Place& place);

// Packets end at multiples of their size, so that no aligned word is split between two.
inline size_t chunk_at(VirtualAddress address, size_t left) {
  return std::min(left, kMaxPayloadBytes - address.value % kMaxPayloadBytes);
}

// What follows `bytes` in a record, to pad them to 8.
inline Bytes padding_for(size_t bytes) {
  static constexpr std::byte kZeros[8]{};
  return {kZeros, round_up(bytes, 8) - bytes};
}

// The ranges may overlap.
uma_status transfer(Session& session, void* destination, const void* source, size_t bytes,
                    Completion completion);
uma_status fill(Session& session, void* destination, unsigned char value, size_t bytes,
                Completion completion);

uma_status atomic(Session& session, VirtualAddress address, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old);

// The same on places that have been located. A failure's sentence does not say what was being done.
uma_status copy(Session& session, const Place& to, const Place& from, size_t bytes,
                Completion completion);
uma_status fill(Session& session, const Place& to, unsigned char value, size_t bytes,
                Completion completion);
uma_status atomic(Session& session, const Place& place, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old);

// If `status` is a failure, leads its sentence with "cannot <verb> N bytes at <address>".
inline uma_status in_context(uma_status status, const char* verb, VirtualAddress address,
                             size_t bytes) {
  if (status == UMA_OK) return UMA_OK;
  return fail_while(status, "cannot %s %zu byte%s at %p", verb, bytes, bytes == 1 ? "" : "s",
                    address.pointer());
}

}  // namespace uma::lib
