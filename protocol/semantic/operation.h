// Memory operations, in the one form that they have in a program's ring and in a packet.
#pragma once

#include "base/atomic_op.h"
#include "base/bytes.h"
#include "protocol/fabric/address.h"

namespace uma {

// Names a grant at its home: a table index and a random generation. It cannot be guessed, and is
// dead once the memory is freed or the home restarts.
enum class GrantKey : uint64_t { kNone = 0 };

// A hash of the channel's full name, stamped on each request by the requester's node.
enum class ChannelId : uint64_t {};

enum class Opcode : uint8_t {
  kLoad = 1,         // answers `length` bytes
  kStore = 2,        // carries `length` bytes
  kMaskedStore = 3,  // carries a 64-bit mask, bit i for byte i, then `length` <= 64 bytes
  kAtomic = 4,       // carries the operand, then the expected value; answers the old value
  kFill = 5,         // sets `length` bytes to `argument`
};

// In one packet, so that none keeps a home busy for long.
inline constexpr size_t kMaxFillBytes = 4 * kMiB;

// Followed by carried_bytes() of data, padded to 8.
struct Operation {
  FabricAddress address;
  GrantKey key;
  uint32_t length;
  Opcode opcode;
  uint8_t argument;  // the AtomicOp, or the fill byte
  uint8_t chained;   // skipped if the operation before it in the packet failed
  uint8_t reserved;

  constexpr size_t carried_bytes() const {
    switch (opcode) {
      case Opcode::kStore:
        return length;
      case Opcode::kMaskedStore:
        return sizeof(uint64_t) + length;
      case Opcode::kAtomic:
        return AtomicOp{argument} == AtomicOp::kCompareSwap ? size_t{2} * length : length;
      default:
        return 0;
    }
  }
  constexpr size_t answered_bytes() const {
    return opcode == Opcode::kLoad || opcode == Opcode::kAtomic ? length : 0;
  }
};
static_assert(sizeof(Operation) == 24);

}  // namespace uma
