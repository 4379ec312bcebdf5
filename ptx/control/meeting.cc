#include "ptx/control/meeting.h"

namespace uma::ptx {
namespace {

// Results are made at once for a whole group, since the first to go on may come here again. A group
// with no active lane may be at another kind of instruction, and is left to that.
void release_ready(const Instruction& instruction, Warp& warp) {
  Meeting& meeting = warp.meeting;
  Lanes ready = 0;
  for (const unsigned lane : EachLane{meeting.waiting & warp.active}) {
    const Lanes members = meeting.members[lane] & warp.alive;
    if ((ready & kLaneBit[lane]) != 0 || (members & ~meeting.waiting) != 0) continue;
    // A member with another mask is at an earlier meeting.
    bool agree = true;
    for (const unsigned member : EachLane{members})
      agree = agree && (meeting.members[member] & warp.alive) == members;
    if (agree) ready |= members | kLaneBit[lane];
  }
  if (ready == 0) return;
  meeting.waiting &= ~ready;
  instruction.detail_as<Exchange>()(meeting, ready, warp.alive);
  warp.has_released = warp.has_released || (ready & ~warp.active) != 0;
}

// Its inputs are the fields of MeetingOperands.
void arrive_at_meeting(const Instruction& instruction, Warp& warp) {
  Meeting& meeting = warp.meeting;
  const Lanes active = warp.active;
  const auto deposit = [&](PerLane<uint32_t>& to, size_t input) {
    const uint32_t* from = warp.read<uint32_t>(instruction.input(input));
    UMA_INDEPENDENT_ITERATIONS
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const uint32_t kept = -static_cast<uint32_t>((active & kLaneBit[lane]) == 0);
      to[lane] = (to[lane] & kept) | (from[lane] & ~kept);
    }
  };
  deposit(meeting.members, 0);
  deposit(meeting.values, 1);
  deposit(meeting.extras, 2);
  meeting.predicates =
      (meeting.predicates & ~active) | (*warp.read<Lanes>(instruction.input(3)) & active);
  Lanes wanted = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    wanted |= meeting.members[lane] & -static_cast<Lanes>((active & kLaneBit[lane]) != 0);
  if ((wanted & warp.alive & ~active) == 0)
    return instruction.detail_as<Exchange>()(meeting, active, warp.alive);
  meeting.waiting |= active;
}

// It asks each time, because a member may have ended since.
void wait_at_meeting(const Instruction& instruction, Warp& warp) {
  if ((warp.meeting.waiting & warp.active) == 0) return;
  release_ready(instruction, warp);
  warp.hold(instruction, warp.meeting.waiting & warp.active);
}

}  // namespace

void emit_meeting(Builder& b, Exchange exchange, const MeetingOperands& operands) {
  const auto* kept = static_cast<const void*>(b.keep(exchange));
  b.effect(arch::widest<&arrive_at_meeting>(), {},
           {operands.members, operands.value.value_or(operands.members),
            operands.extra.value_or(operands.members),
            operands.predicate.value_or(b.constant(0, Width::kPredicate))},
           Instruction::kDrains)
      .detail = kept;
  b.effect(wait_at_meeting, {}, {}).detail = kept;
}

Value meeting_result(Builder& b) {
  const auto read = [](const Instruction&, const Warp& warp, std::byte* result) {
    *reinterpret_cast<PerLane<uint32_t>*>(result) = warp.meeting.results;
  };
  const Value value = b.compute_as(read, Width::k32, {}, {});
  b.last().flags = kFromOthers;
  return value;
}

Value meeting_predicate(Builder& b) {
  return b.query([](const Warp& warp, int64_t) { return Mask{warp.meeting.predicates}; }, 0,
                 kFromOthers);
}

}  // namespace uma::ptx
