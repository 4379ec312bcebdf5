// The part of Journal that records barriers, and finds those at which threads do not meet.
//
// From sm_70 on, no barrier waits for a thread that has ended, so an early return is no fault. Only
// the .aligned forms, such as __syncthreads, need their threads to be at one instruction.
#include "ptx/warp/core.h"
#include "ptx/warp/journal.h"
#include "ptx/warp/source_lines.h"

namespace uma::ptx {
namespace {

using check::Kind;

constexpr uint64_t kClusterBarrier = 0;

uint64_t name_of(const Block& block, unsigned barrier) {
  return 1 + block.rank * kBarriers + barrier;
}

}  // namespace

void Journal::report_divergence(const Warp& warp, const check::Stack& barrier, uint64_t elsewhere) {
  begin(warp, {.kind = Kind::kDivergentBarrier, .word = elsewhere, .stack = barrier});
}

void Journal::check_aligned(Warp& warp, unsigned barrier, uint32_t threads) {
  const Instruction* here = warp.core->running;
  const Instruction* own = std::exchange(notes_of(warp).aligned, here);
  BarrierNotes& notes = notes_of(*warp.block).barriers[barrier];
  if (threads == 0 && notes.aligned == nullptr) {
    notes.aligned = here;
    notes.labels = labels_here(warp);
  }
  if (threads == 0 && notes.aligned != here)
    return report_divergence(warp, labels_here(warp), notes.labels[0]);
  if (own == nullptr || own == here) return;
  // Those lanes are still held, unless they only arrived.
  uint64_t elsewhere = 0;
  for (const Path& path : std::span(warp.paths).first(warp.path_count)) {
    if ((path.lanes & warp.at_barrier) != 0)
      elsewhere = labels_of(*path.next->place, *path.frame, recorder_)[0];
  }
  report_divergence(warp, labels_here(warp), elsewhere);
}

void Journal::arrive(Warp& warp, unsigned barrier) {
  Block& block = *warp.block;
  notes_of(warp).forget();
  notes_of(warp).aligned = nullptr;
  if (block.barriers[barrier].expected == 0) return;
  notes_of(block).barriers[barrier].has_arrivals = true;
  begin(warp, {.kind = Kind::kBarrierArrive, .address = name_of(block, barrier)});
}

void Journal::complete(Block& block, unsigned barrier) {
  const BarrierNotes notes = std::exchange(notes_of(block).barriers[barrier], {});
  const uint64_t name = name_of(block, barrier);
  const auto waits = [&](const Warp& warp) {
    return warp.held[barrier] != 0 && warp.arrived[barrier] == 0;
  };
  if (notes.has_arrivals) {
    begin(block.warps[0], {.kind = Kind::kBarrierComplete, .address = name});
    for (const Warp& warp : block.warps) {
      if (waits(warp)) begin(warp, {.kind = Kind::kBarrierLeave, .address = name});
    }
  }
  // Some may have counted the block's threads, and others not.
  const auto waits_or_has_ended = [&](const Warp& warp) { return warp.alive == 0 || waits(warp); };
  if (const auto first = std::ranges::find_if(block.warps, waits);
      first != block.warps.end() && std::ranges::all_of(block.warps, waits_or_has_ended)) {
    begin(*first, {.kind = Kind::kBlockSync});
  }
}

// A relaxed arrival passes on nothing but what a fence before it has released.
void Journal::arrive_in_cluster(Warp& warp, bool is_relaxed) {
  WarpNotes& notes = notes_of(warp);
  notes.forget();
  if (std::exchange(notes.has_released, false) || !is_relaxed)
    begin(warp, {.kind = Kind::kBarrierArrive, .address = kClusterBarrier});
}

void Journal::complete(Cluster& cluster) {
  begin(cluster.blocks[0].warps[0], {.kind = Kind::kBarrierComplete, .address = kClusterBarrier});
  for (Block& block : cluster.blocks) {
    for (WarpNotes& notes : notes_of(block).warps) notes.owes_leave = true;
  }
}

void Journal::leave_in_cluster(Warp& warp) {
  WarpNotes& notes = notes_of(warp);
  notes.forget();
  if (std::exchange(notes.owes_leave, false))
    begin(warp, {.kind = Kind::kBarrierLeave, .address = kClusterBarrier});
}

// Every path is at a barrier or a meeting of lanes.
void Journal::report_deadlock(Cluster& cluster) {
  const Warp* first = nullptr;
  check::Stack barrier{};
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      for (const Path& path : std::span(warp.paths).first(warp.path_count)) {
        const check::Stack labels = labels_of(*path.next->place, *path.frame, recorder_);
        if (first == nullptr) {
          first = &warp;
          barrier = labels;
        } else if (labels != barrier) {
          return report_divergence(*first, barrier, labels[0]);
        }
      }
    }
  }
  if (first != nullptr) report_divergence(*first, barrier, 0);
}

}  // namespace uma::ptx
