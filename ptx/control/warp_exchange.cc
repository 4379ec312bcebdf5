// Shuffles, votes, matches and reductions among a warp's lanes.
#include "ptx/alu/alu.h"
#include "ptx/control/control.h"
#include "ptx/control/meeting.h"
#include "ptx/memory/update.h"

namespace uma::ptx {
namespace {

const Operand& first_of(const Operand& destination) {
  return destination.kind == Operand::kPair ? destination.items[0] : destination;
}

void set_second(Builder& b, Value predicate) {
  if (b.operand(0).kind == Operand::kPair) b.set(b.operand(0).items[1], kPredicate, predicate);
}

// Gives each ready lane what Summarize(meeting, members) says: a result and a predicate.
template <class Summarize>
void exchange_by_group(Meeting& meeting, Lanes ready, Lanes alive) {
  const Lanes given = meeting.predicates;
  for (Lanes rest = ready; rest != 0;) {
    const unsigned first = first_lane(rest);
    const Lanes mask = meeting.members[first];
    const auto [result, truth] = Summarize{}(meeting, (mask & alive) | kLaneBit[first], given);
    for (const unsigned lane : EachLane{rest}) {
      if (meeting.members[lane] != mask) continue;
      meeting.results[lane] = result;
      meeting.predicates = (meeting.predicates & ~kLaneBit[lane]) | (truth ? kLaneBit[lane] : 0);
      rest &= ~kLaneBit[lane];
    }
  }
}

// The lane to read, with bit 5 set if it is out of range and the lane reads itself.
uint32_t shuffle_source(int32_t lane, int32_t operand, int32_t bounds, int32_t mode) {
  const int32_t segment = bounds >> 8 & 31;
  const int32_t limit = (lane & segment) | (bounds & 31 & ~segment);
  const int32_t step = operand & 31;
  const int32_t source = mode == 0   ? lane - step
                         : mode == 1 ? lane + step
                         : mode == 2 ? lane ^ step
                                     : (lane & segment) | (step & ~segment);
  return (mode == 0 ? limit - source : source - limit) <= 0 ? source : lane | 32;
}

void lower_shfl(Builder& b) {
  b.choose({"sync"});
  const Type type = b.take_type();
  const Value source = b.compute(
      [](int32_t l, int32_t x, int32_t c, int32_t m) { return shuffle_source(l, x, c, m); },
      b.lane_numbers(), b.in(2, kB32), b.in(3, kB32),
      b.constant(b.choose({"up", "down", "bfly", "idx"})));
  const auto shuffle = [](Meeting& meeting, Lanes ready, Lanes) {
    for (const unsigned lane : EachLane{ready})
      meeting.results[lane] = meeting.values[meeting.extras[lane] % kWarpSize];
  };
  emit_meeting(b, shuffle, {b.in(4, kB32), b.in(1, kB32), source});
  b.set(first_of(b.operand(0)), type, meeting_result(b));
  if (b.operand(0).kind == Operand::kPair)
    set_second(b, b.compute([](uint32_t from) { return from < kWarpSize; }, source));
}

template <int kMode>
struct Vote {
  std::pair<Lanes, bool> operator()(const Meeting& /*meeting*/, Lanes members, Lanes votes) const {
    votes &= members;
    return {votes, std::array{votes == members, votes != 0, votes == 0 || votes == members}[kMode]};
  }
};

void lower_vote(Builder& b) {
  constexpr std::array kVotes{exchange_by_group<Vote<0>>, exchange_by_group<Vote<1>>,
                              exchange_by_group<Vote<2>>};
  b.choose({"sync"});
  const Type type = b.take_type();
  const int mode = b.choose({"all", "any", "uni", "ballot"});
  emit_meeting(b, kVotes[mode % 3], {.members = b.in(2, kB32), .predicate = b.in(1, kPredicate)});
  b.set(0, type, mode == 3 ? meeting_result(b) : meeting_predicate(b));
}

Lanes lanes_like(const Meeting& meeting, unsigned lane, Lanes members) {
  Lanes alike = 0;
  for (const unsigned other : EachLane{members}) {
    if (meeting.values[other] == meeting.values[lane] &&
        meeting.extras[other] == meeting.extras[lane])
      alike |= kLaneBit[other];
  }
  return alike;
}

void lower_match(Builder& b) {
  const auto match_any = [](Meeting& meeting, Lanes ready, Lanes alive) {
    for (const unsigned lane : EachLane{ready})
      meeting.results[lane] = lanes_like(meeting, lane, meeting.members[lane] & alive);
  };
  const auto match_all = [](const Meeting& meeting, Lanes members, Lanes) {
    const bool agree = lanes_like(meeting, first_lane(members), members) == members;
    return std::pair(agree ? members : 0, agree);
  };
  b.choose({"sync"});
  const Type type = b.take_type();
  const Value value = b.in(1, type);
  emit_meeting(
      b, b.choose({"any", "all"}) == 0 ? +match_any : exchange_by_group<decltype(match_all)>,
      {b.in(2, kB32), b.narrow(value), type.bits == 64 ? extract(b, value, 32, 1) : b.constant(0)});
  b.set(first_of(b.operand(0)), kB32, meeting_result(b));
  set_second(b, meeting_predicate(b));
}

// The extra operand is the operation, and above it the type's kind.
void lower_redux(Builder& b) {
  const auto reduce = [](const Meeting& meeting, Lanes members, Lanes) {
    const uint32_t form = meeting.extras[first_lane(members)];
    const Update update(static_cast<Operation>(form & 0xFF),
                        {static_cast<Type::Kind>(form >> 8), 32});
    uint32_t result = meeting.values[first_lane(members)];
    for (const unsigned lane : EachLane{members & (members - 1)})
      result = update.apply(result, meeting.values[lane], 0);
    return std::pair(result, false);
  };
  b.choose({"sync"});
  const Update update(b, b.take_type());
  emit_meeting(b, exchange_by_group<decltype(reduce)>,
               {b.in(2, kB32), b.in(1, kB32),
                b.constant(static_cast<uint32_t>(update.operation) | update.type.kind << 8)});
  b.set(0, update.type, meeting_result(b));
}

void lower_elect(Builder& b) {
  const auto lowest = [](const Meeting&, Lanes members, Lanes) {
    return std::pair(first_lane(members), false);
  };
  b.choose({"sync"});
  emit_meeting(b, exchange_by_group<decltype(lowest)>, {.members = b.in(1, kB32)});
  set_second(b, b.compute([](uint32_t x, uint32_t y) { return x == y; }, meeting_result(b),
                          b.lane_numbers()));
  b.set(first_of(b.operand(0)), kB32, meeting_result(b));
}

void lower_activemask(Builder& b) {
  const auto read = [](const Instruction& instruction, Warp& warp) {
    for (const unsigned lane : EachLane{warp.active})
      warp.write<Lanes>(instruction.slots[0])[lane] = warp.active;
  };
  b.choose({"b32"});
  b.effect(read, {b.out(b.operand(0), kB32)}, {});
}

}  // namespace

Opcodes warp_opcodes() {
  return {{"shfl", lower_shfl},   {"vote", lower_vote},   {"match", lower_match},
          {"redux", lower_redux}, {"elect", lower_elect}, {"activemask", lower_activemask}};
}

}  // namespace uma::ptx
