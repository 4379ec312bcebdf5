// Moves a warp's values between its registers and bytes that are laid out lane after lane.
#pragma once

#include "ptx/emit/builder.h"
#include "ptx/warp/core.h"

namespace uma::ptx {

struct alignas(32) Staged {
  // Words of 16 bytes may be moved at any lane's place.
  std::array<std::byte, size_t{kWarpSize} * kMaxAccessBytes> bytes;
};

// What each lane of an instruction accesses: a scalar or a vector.
struct Layout {
  // Takes .v2, .v4 or .v8, and the type.
  explicit Layout(Builder& b);
  Layout(Builder& b, Type its_type, unsigned its_count);

  Type type;
  unsigned count;
  unsigned bytes = 0;
  void (*unpack)(const Slot* registers, const Warp&, const std::byte* data, Lanes) = nullptr;
  void (*pack)(const Slot* registers, const Warp&, std::byte* data) = nullptr;  // all lanes
};

// An effect whose first input is an address, and whose detail starts with its Layout.
template <std::derived_from<Layout> Detail>
void emit_access(Builder& b, Effect handler, const Detail& detail, Address address,
                 const Values& outputs, Values inputs, uint8_t flags) {
  inputs.insert(inputs.begin(), address.base);
  Instruction& instruction = b.effect(handler, outputs, inputs, flags);
  instruction.immediate = address.offset;
  instruction.bytes = detail.bytes;
  instruction.detail = b.keep(detail);
}

// For such an instruction.
inline uint64_t address_of(const Instruction& instruction, const Warp& warp, unsigned lane) {
  return warp.read<uint64_t>(instruction.input(0))[lane] + instruction.immediate;
}
inline void resolve(const Instruction& instruction, Warp& warp, bool writes, Resolved& resolved) {
  warp.core->resolve(warp,
                     {warp.read<uint64_t>(instruction.input(0)),
                      static_cast<uint64_t>(instruction.immediate), instruction.bytes},
                     writes, resolved);
}
// The same, with a pointer for each lane even if they follow one another.
void resolve_each(const Instruction& instruction, Warp& warp, bool writes, Resolved& resolved);
void spell_out(Resolved& resolved, unsigned bytes);

// Gives those lanes of the outputs their loaded bytes. `address` is the first lane's.
void deliver(const Instruction& instruction, Warp& warp, const std::byte* data, Lanes lanes,
             uint64_t address);
// Room for an answer that will be delivered when it has come.
std::byte* expect_answer(const Instruction& instruction, Warp& warp, Lanes lanes);

// One request like `model` for each run of lanes whose bytes follow one another. Its result and
// source are those of lane 0. Returns the last batch.
Batch submit_runs(Warp& warp, const Resolved& resolved, Lanes lanes, const Request& model);

}  // namespace uma::ptx
