#include "ptx/memory/mbarrier.h"

#include <fmt/core.h>

#include "ptx/memory/memory_opcodes.h"
#include "ptx/memory/ordering.h"
#include "ptx/memory/recording.h"
#include "ptx/memory/staging.h"

namespace uma::ptx {
namespace {

// Calls Body(barrier, first, second) for each lane, with the 64-bit operands after the address.
// What it returns goes to the output, if there is one.
template <class Body>
void emit_mbarrier(Builder& b, Address address, const Values& outputs, Value first, Value second) {
  const auto run = [](const Instruction& instruction, Warp& warp) {
    for (const unsigned lane : EachLane{warp.active}) {
      const uint64_t place = address_of(instruction, warp, lane);
      Mbarrier& barrier = Mbarrier::at(warp, lane, place);
      const auto result = Body{}(barrier, warp.read<int64_t>(instruction.input(1))[lane],
                                 warp.read<int64_t>(instruction.input(2))[lane]);
      if constexpr (std::is_same_v<decltype(result), const bool>) {
        warp.write_predicate(instruction.slots[0], result ? kAllLanes : 0, kLaneBit[lane]);
        warp.watch.give_up();
        warp.poll.note({&instruction, place, barrier.phase});
      } else {
        if (instruction.output_count != 0)
          warp.write<uint64_t>(instruction.slots[0])[lane] = std::bit_cast<uint64_t>(result);
        warp.note_progress();
      }
    }
  };
  b.effect(run, outputs, {address.base, b.widen(first, false), b.widen(second, false)},
           Instruction::kDrains | Instruction::kOrdered)
      .immediate = address.offset;
}

// Each returns the state from before it.
struct Initialize {
  Mbarrier operator()(Mbarrier& barrier, uint64_t count, int64_t /*unused*/) const {
    return std::exchange(barrier, {0, count, count, 0});
  }
};
template <bool kDrops>
struct Arrive {
  Mbarrier operator()(Mbarrier& barrier, int64_t arrivals, int64_t expected_bytes) const {
    const Mbarrier before = barrier;
    if (kDrops) barrier.expected -= arrivals;
    barrier.count(arrivals, -expected_bytes);
    return before;
  }
};
struct Transfer {
  Mbarrier operator()(Mbarrier& barrier, int64_t bytes, int64_t are_expected) const {
    const Mbarrier before = barrier;
    barrier.count(0, are_expected != 0 ? -bytes : bytes);
    return before;
  }
};
struct TestPhase {
  bool operator()(Mbarrier& barrier, int64_t state, int64_t is_parity) const {
    const bool phase =
        is_parity != 0 ? (state & 1) != 0 : std::bit_cast<Mbarrier>(state).phase != 0;
    return (barrier.phase != 0) != phase;
  }
};

// Only a test that succeeds acquires anything.
void record_test(Builder& b, const Ordering& ordering, Address address, Value has_succeeded) {
  if (!b.is_recorded()) return;
  check::Event event = ordering.event(check::Kind::kRead, check::Scope::kBlock);
  if (!ordering.is_strong) event.flags |= check::kAtomic | check::kAcquires;
  const auto record = [](const Instruction& instruction, Warp& warp) {
    const Lanes lanes = warp.active & *warp.read<Lanes>(instruction.input(1));
    if (lanes == 0) return;
    warp.core->journal->add_lanes(warp, instruction.detail_as<check::Event>(),
                                  {warp.read<uint64_t>(instruction.input(0)),
                                   static_cast<uint64_t>(instruction.immediate), sizeof(Mbarrier)},
                                  lanes);
  };
  Instruction& instruction = b.effect(record, {}, {address.base, has_succeeded});
  instruction.immediate = address.offset;
  instruction.detail = b.keep(event);
}

void lower_mbarrier_arrive(Builder& b, const Ordering& ordering, Space space, bool drops) {
  b.take("noComplete");
  const bool expects = b.take("expect_tx");
  const Value count = !expects && b.operand_count() > 2 ? b.in(2, kB32) : b.constant(1);
  const Value bytes = expects ? b.in(2, kB32) : b.constant(0);
  const auto emit = drops ? emit_mbarrier<Arrive<true>> : emit_mbarrier<Arrive<false>>;
  const Address address = b.address(1, space);
  Mbarrier::record_update(b, address, ordering.scope.value_or(check::Scope::kBlock),
                          ordering.releases || !ordering.is_strong);
  emit(b, address, {b.out(b.operand(0), kB64)}, count, bytes);
}

// Its scopes are within the cluster, where waiting for the warp's loads orders everything.
void lower_mbarrier(Builder& b) {
  const Ordering ordering(b);
  const Space space = b.take_space();
  b.take("b64");
  if (const int kind = b.take_one_of({"arrive", "arrive_drop"}); kind >= 0)
    return lower_mbarrier_arrive(b, ordering, space, kind == 1);
  if (b.take_one_of({"test_wait", "try_wait"}) >= 0) {
    const bool is_parity = b.take("parity");
    const Address address = b.address(1, space);
    const Value result = b.out(b.operand(0), kPredicate);
    emit_mbarrier<TestPhase>(b, address, {result}, b.in(2, is_parity ? kB32 : kB64),
                             b.constant(is_parity ? 1 : 0));
    return record_test(b, ordering, address, result);
  }
  if (b.take("pending_count")) {
    const auto pending = [](uint64_t state) -> uint32_t {
      return std::bit_cast<Mbarrier>(state).pending;
    };
    return b.set(0, kB32, b.compute_slowly(pending, b.in(1, kB64)));
  }
  const int kind = b.choose({"init", "inval", "complete_tx", "expect_tx"});
  const auto emit = kind < 2 ? emit_mbarrier<Initialize> : emit_mbarrier<Transfer>;
  const Address address = b.address(0, space);
  if (kind < 2) {
    record_before(b, {.kind = check::Kind::kWrite}, Layout(b, kB64, 1), address);
  } else {
    Mbarrier::record_update(b, address, ordering.scope.value_or(check::Scope::kBlock), false);
  }
  emit(b, address, {}, kind == 1 ? b.constant(0) : b.in(1, kB32), b.constant(kind == 3 ? 1 : 0));
}

}  // namespace

Mbarrier& Mbarrier::at(Warp& warp, unsigned lane, uint64_t address) {
  if (address - kSharedWindow >= kWindowBytes || address % sizeof(Mbarrier) != 0) {
    throw_fault(
        Fault::kIllegalAddress, lane,
        fmt::format("illegal address: an mbarrier is an aligned word of shared memory, which "
                    "{:#x} is not",
                    address));
  }
  const Region region = warp.core->find(warp, lane, address, sizeof(Mbarrier), true);
  return *reinterpret_cast<Mbarrier*>(pointer_into(region, address));
}

void Mbarrier::record_update(Builder& b, Address address, check::Scope scope, bool releases) {
  record_before(b,
                {.kind = check::Kind::kWrite,
                 .scope = scope,
                 .operation = check::Operation::kOther,
                 .flags = check::kAtomic | check::kUpdate | (releases ? check::kReleases : 0U)},
                Layout(b, kB64, 1), address);
}

void Mbarrier::count(int64_t arrivals, int64_t transferred) {
  pending -= arrivals;
  bytes -= transferred;
  if (pending != 0 || bytes != 0) return;
  phase ^= 1;
  pending = expected;
}

Opcodes mbarrier_opcodes() { return {{"mbarrier", lower_mbarrier}}; }

}  // namespace uma::ptx
