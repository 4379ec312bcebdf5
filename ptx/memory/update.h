// Atomic updates of one word, wherever it is.
#pragma once

#include "protocol/check/event.h"
#include "ptx/emit/builder.h"

namespace uma::ptx {

// A word of up to 16 bytes, padded with zeros.
using Word = unsigned __int128;

// Words that the CPU can reach. Each array has an item for each lane.
struct DirectWords {
  Lanes lanes;
  std::byte* const* places;
  const std::byte* operands;
  const std::byte* expected;
  std::byte* olds;
  bool is_shared;  // then no other thread of the host touches them
};

struct Update {
  // Takes the operation's modifier, and fails unless it suits the type.
  Update(Builder& b, Type its_type);
  Update(Operation its_operation, Type its_type) : operation(its_operation), type(its_type) {}

  // What the recording says that it does to its word.
  check::Operation recorded() const;
  Word apply(Word old, Word operand, Word expected) const;
  // Returns whether any word changed.
  bool apply_directly(const DirectWords& words) const;
  // Returns the old value. It holds up the other warps, and is for what a Request cannot say.
  Word apply_remotely(Warp& warp, unsigned lane, uint64_t target, Word operand,
                      Word expected) const;

  Operation operation;
  Type type;
};

}  // namespace uma::ptx
