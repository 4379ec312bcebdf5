#include "ptx/memory/ordering.h"

#include "ptx/memory/memory_opcodes.h"
#include "ptx/memory/recording.h"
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
  const bool is_of_gpu = b.take("gl");
  const bool is_of_proxy = b.take("proxy");
  // Copies of the asynchronous proxy are made in program order, as any others are.
  if (is_of_proxy && !b.take("alias")) {
    b.take_all_starting_with("async");
    b.take_space();
    b.drain();
    return record_event(b, {.kind = check::Kind::kProxyFence, .flags = check::kAsyncProxy});
  }
  emit_fence(b, ordering.leaves_cluster && (ordering.releases || !ordering.acquires));
  if (is_of_proxy)
    return record_event(b, {.kind = check::Kind::kProxyFence, .flags = check::kAliasProxy});
  check::Event event = ordering.event(check::Kind::kScopedFence,
                                      is_of_gpu ? check::Scope::kGpu : check::Scope::kSystem);
  if (event.flags == 0) event.flags = check::kReleases | check::kAcquires;
  record_event(b, event);
}

}  // namespace

Ordering::Ordering(Builder& b) {
  const int semantics =
      b.take_one_of({"acquire", "acq_rel", "sc", "release", "relaxed", "volatile", "cv"});
  is_strong = semantics >= 0;
  acquires = semantics >= 0 && semantics <= 2;
  releases = semantics >= 1 && semantics <= 3;
  // In the order of check::Scope.
  if (const int given = b.take_one_of({"sys", "gpu", "cluster", "cta"}); given >= 0)
    scope = static_cast<check::Scope>(given);
  leaves_cluster = scope != check::Scope::kCluster && scope != check::Scope::kBlock;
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

check::Event Ordering::event(check::Kind kind, check::Scope usual) const {
  check::Event model{.kind = kind, .scope = scope.value_or(usual)};
  if (is_strong && kind != check::Kind::kScopedFence) model.flags |= check::kAtomic;
  if (releases && kind != check::Kind::kRead) model.flags |= check::kReleases;
  if (acquires && kind != check::Kind::kWrite) model.flags |= check::kAcquires;
  return model;
}

Opcodes fence_opcodes() { return {{"fence", lower_fence}, {"membar", lower_fence}}; }

}  // namespace uma::ptx
