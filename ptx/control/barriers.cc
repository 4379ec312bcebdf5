// The barriers of blocks and clusters. Each is an arrival, and then a wait that is tried again.
#include <fmt/core.h>

#include "ptx/control/control.h"
#include "ptx/control/meeting.h"
#include "ptx/memory/ordering.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

// Its inputs are the barrier, the count of threads and the lanes' votes.
template <bool kWaits>
void arrive_at_barrier(const Instruction& instruction, Warp& warp) {
  const auto barrier = warp.read_uniform<uint32_t>(instruction.input(0));
  if (barrier >= kBarriers) {
    throw_fault(
        Fault::kIllegalInstruction, first_lane(warp.active),
        fmt::format("it names barrier {}, and a block has 0 to {}", barrier, kBarriers - 1));
  }
  warp.block->arrive(warp, barrier, warp.read_uniform<uint32_t>(instruction.input(1)), kWaits,
                     *warp.read<Lanes>(instruction.input(2)));
}

void wait_at_barrier(const Instruction& instruction, Warp& warp) {
  warp.hold(instruction, warp.active & warp.at_barrier);
}

// `inputs` are those of arrive_at_barrier.
void emit_arrival(Builder& b, bool waits, bool is_aligned, const Values& inputs) {
  const auto check_aligned = [](const Instruction& instruction, Warp& warp) {
    const auto barrier = warp.read_uniform<uint32_t>(instruction.input(0));
    const auto threads = warp.read_uniform<uint32_t>(instruction.input(1));
    if (barrier < kBarriers) warp.core->journal->check_aligned(warp, barrier, threads);
  };
  if (is_aligned && b.is_recorded()) b.effect(check_aligned, {}, inputs, Instruction::kDrains);
  b.effect(waits ? arrive_at_barrier<true> : arrive_at_barrier<false>, {}, inputs,
           Instruction::kDrains);
  if (waits) b.effect(wait_at_barrier, {}, {});
}

void lower_cluster_barrier(Builder& b) {
  const Ordering ordering(b);
  if (b.choose({"arrive", "wait"}) == 0) {
    const auto record = [](const Instruction& self, Warp& warp) {
      warp.core->journal->arrive_in_cluster(warp, self.immediate != 0);
    };
    if (b.is_recorded()) {
      b.effect(record, {}, {}, Instruction::kDrains).immediate =
          ordering.is_strong && !ordering.releases ? 1 : 0;
    }
    b.effect([](const Instruction&, Warp& warp) { warp.block->cluster->arrive(warp); }, {}, {},
             Instruction::kDrains);
    return;
  }
  b.effect([](const Instruction& self,
              Warp& warp) { warp.hold(self, warp.active & warp.at_cluster_barrier); },
           {}, {});
  if (b.is_recorded())
    b.effect([](const Instruction&, Warp& warp) { warp.core->journal->leave_in_cluster(warp); }, {},
             {});
}

void lower_reducing_barrier(Builder& b, bool is_aligned) {
  const int operation = b.choose({"popc", "and", "or"});
  const Type type = b.take_type();
  const bool has_count = b.operand_count() > 3;
  emit_arrival(b, true, is_aligned,
               {b.in(1, kB32), has_count ? b.in(2, kB32) : b.constant(0),
                b.in(has_count ? 3 : 2, kPredicate)});
  const auto count = [](const Warp& warp, int64_t) { return warp.barrier_votes; };
  const auto verdict = [](const Warp& warp, int64_t needs_all) {
    return Mask{warp.barrier_votes >= (needs_all != 0 ? warp.barrier_voters : 1) ? kAllLanes : 0};
  };
  b.set(0, type,
        operation == 0 ? b.query(count, 0, kFromOthers)
                       : b.query(verdict, operation == 1 ? 1 : 0, kFromOthers));
}

template <bool kImpliesAligned>
void lower_barrier(Builder& b) {
  const bool is_aligned = b.take("aligned") || kImpliesAligned;
  if (b.take("cluster")) return lower_cluster_barrier(b);
  b.take("cta");
  if (b.take("warp")) {
    b.choose({"sync"});
    return emit_meeting(b, [](Meeting&, Lanes, Lanes) {}, {.members = b.in(0, kB32)});
  }
  const int kind = b.choose({"sync", "arrive", "red"});
  if (kind == 2) return lower_reducing_barrier(b, is_aligned);
  emit_arrival(b, kind == 0, is_aligned,
               {b.in(0, kB32), b.operand_count() > 1 ? b.in(1, kB32) : b.constant(0),
                b.constant(0, Width::kPredicate)});
}

}  // namespace

Opcodes barrier_opcodes() {
  return {{"bar", lower_barrier<true>}, {"barrier", lower_barrier<false>}};
}

}  // namespace uma::ptx
