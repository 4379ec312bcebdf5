#include "ptx/memory/ordering.h"

#include "ptx/memory/memory_opcodes.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

void fence(const Instruction& /*instruction*/, Warp& warp) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  warp.core->may_be_waiting = true;
  warp.await(warp.core->memory.fence());
}

void emit_fence(Builder& b, bool leaves_cluster) {
  if (leaves_cluster) b.effect(fence, {}, {}, Instruction::kDrains);
  b.drain();
}

void lower_fence(Builder& b) {
  const Ordering ordering(b);
  b.take_all_starting_with("sync_restrict");
  b.take("mbarrier_init");
  b.take("gl");
  // Copies of the asynchronous proxy are made in program order, as any others are.
  if (b.take("proxy") && !b.take("alias")) {
    b.take_all_starting_with("async");
    b.take_space();
    return b.drain();
  }
  emit_fence(b, ordering.leaves_cluster && (ordering.releases || !ordering.acquires));
}

}  // namespace

Ordering::Ordering(Builder& b) {
  const int semantics =
      b.take_one_of({"acquire", "acq_rel", "sc", "release", "relaxed", "volatile", "cv"});
  is_strong = semantics >= 0;
  acquires = semantics >= 0 && semantics <= 2;
  releases = semantics >= 1 && semantics <= 3;
  const int scope = b.take_one_of({"cta", "cluster", "gpu", "sys"});
  leaves_cluster = scope != 0 && scope != 1;
  b.take_one_of({"weak", "mmio"});
  b.take_one_of({"ca", "cg", "cs", "lu", "wb", "wt"});
  b.take("nc");
  b.take_all_starting_with("L1::");
  b.take_all_starting_with("L2::");
}

void Ordering::emit_before(Builder& b) const {
  if (releases) emit_fence(b, leaves_cluster);
}

void Ordering::emit_after(Builder& b) const {
  if (acquires) b.drain();
}

Opcodes fence_opcodes() { return {{"fence", lower_fence}, {"membar", lower_fence}}; }

}  // namespace uma::ptx
