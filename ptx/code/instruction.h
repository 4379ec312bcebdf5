// A decoded instruction. One of PTX's may become several.
#pragma once

#include <span>
#include <string>

#include "ptx/code/lanes.h"

namespace uma::ptx {

struct Warp;
struct Instruction;

// Writes a result for all 32 lanes, whichever are active, and changes nothing else.
using Compute = void (*)(const Instruction&, const Warp&, std::byte* result);
// Acts for Warp::active alone.
using Effect = void (*)(const Instruction&, Warp&);

// At 0 or above, a register: its number until registers are allocated, and then its offset in the
// frame. Below 0, a constant's offset from the end of the routine's constants.
using Slot = int32_t;
inline constexpr Slot kNoSlot = INT32_MIN;

// A line of the source, or of the PTX text if that names no source.
struct SourcePlace {
  // What a recording calls it and the lines where it was inlined, once a warp has been there.
  struct Labels {
    std::array<uint64_t, 3> numbers{};
    uint32_t count = 0;  // set last
    bool is_library = false;
  };

  std::string_view file;
  uint32_t line = 0;
  std::string_view inlining{};  // the compiler's comment on those lines, in a checked program
  mutable Labels labels{};

  std::string text() const { return std::string(file) + ":" + std::to_string(line); }
};

// How a word is compared with a bound.
enum class Test : uint8_t { kEqual, kBelow, kAbove, kSignedBelow, kSignedAbove };
using EffectByTest = std::array<Effect, 5>;

struct Instruction {
  enum Kind : uint8_t { kCompute, kEffect, kBranch };
  enum Flag : uint8_t {
    kDrains = 1,   // it starts only when the warp has nothing in flight
    kVaries = 2,   // a compute that depends on more than its operands, the launch and %tid
    kOrdered = 4,  // it may see another thread's work, or time: a volatile access, a call, a clock
    kWatches = 8,  // it acts on what such an instruction saw; on a branch back, its loop has one
    kCounts =
        16,  // a branch that the warp can bring about by itself; on a branch back, its loop has
    // one that leaves it
    kAdds = 32,          // the sum of two 64-bit inputs
    kScales = 64,        // the 64-bit product of its first input and its immediate
    kSignedIndex = 128,  // that input, or an access's index, is signed
  };
  static constexpr size_t kMaxSlots = 9;

  std::span<const Slot> outputs() const { return {slots.data(), output_count}; }
  std::span<const Slot> operands() const { return {slots.data(), slot_count}; }
  Slot input(size_t index) const { return slots[output_count + index]; }
  bool has(Flag flag) const { return (flags & flag) != 0; }
  template <class T>
  const T& detail_as() const {
    return *static_cast<const T*>(detail);
  }

  Compute compute = nullptr;
  std::array<Slot, kMaxSlots> slots{};  // the outputs, and then the inputs
  Slot guard = kNoSlot;
  Kind kind = kCompute;
  bool is_simple = false;  // a compute with no guard
  bool is_guard_negated = false;
  Width width = Width::k32;  // of a compute's result
  uint8_t flags = 0;
  uint8_t output_count = 0;
  uint8_t slot_count = 0;
  uint8_t bytes = 0;      // that each lane accesses
  int64_t immediate = 0;  // an address's offset, a branch's distance, or the handler's own
  Effect effect = nullptr;
  const void* detail = nullptr;  // the handler's own; the routine keeps it alive
  const SourcePlace* place = nullptr;
};

}  // namespace uma::ptx
