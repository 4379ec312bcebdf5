// The frame of an instruction that waits for a mask of lanes, wherever in the code they are.
#pragma once

#include "ptx/emit/builder.h"

namespace uma::ptx {

// The flags of a compute that reads what a meeting or a barrier gave.
inline constexpr uint8_t kFromOthers = Instruction::kVaries | Instruction::kOrdered;

// Sets the results and predicates of the `ready` lanes, all of whose `alive` members have come.
using Exchange = void (*)(Meeting& meeting, Lanes ready, Lanes alive);

struct MeetingOperands {
  Value members;
  std::optional<Value> value;
  std::optional<Value> extra;
  std::optional<Value> predicate;
};

// Afterwards, each lane's result and predicate can be read with the two below.
void emit_meeting(Builder& b, Exchange exchange, const MeetingOperands& operands);
Value meeting_result(Builder& b);
Value meeting_predicate(Builder& b);

}  // namespace uma::ptx
