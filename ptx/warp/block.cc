#include "ptx/warp/block.h"

#include <utility>

#include "ptx/warp/core.h"

namespace uma::ptx {

void Block::arrive(Warp& warp, unsigned barrier, uint32_t threads, bool waits, Lanes votes) {
  Barrier& state = barriers[barrier];
  state.expected = (threads + kWarpSize - 1) / kWarpSize;
  state.votes += votes == 0 ? 0 : std::popcount(votes & warp.active);
  state.voters += warp.active == kAllLanes ? kWarpSize : std::popcount(warp.active);
  if (waits) {
    warp.held[barrier] |= warp.active;
    warp.at_barrier |= warp.active;
  }
  warp.arrived[barrier] |= warp.active;
  warp.barriers_begun |= 1U << barrier;
  warp.has_progressed = true;
  count_warp(warp, barrier);
}

// A warp arrives with its last lane, and counts as 32 threads.
void Block::count_warp(Warp& warp, unsigned barrier) {
  if ((warp.alive & ~warp.arrived[barrier]) != 0) return;
  if (warp.core->journal != nullptr) warp.core->journal->arrive(warp, barrier);
  warp.arrived[barrier] = 0;
  warp.barriers_begun &= ~(1U << barrier);
  ++barriers[barrier].warps;
  barriers_begun |= 1U << barrier;
  complete(barrier);
}

void Block::complete(unsigned barrier) {
  Barrier& state = barriers[barrier];
  if (state.warps < (state.expected != 0 ? state.expected : live_warps)) return;
  if (Journal* journal = warps[0].core->journal.get()) journal->complete(*this, barrier);
  for (Warp& warp : warps) {
    if (warp.held[barrier] == 0 || warp.arrived[barrier] != 0) continue;
    warp.at_barrier &= ~std::exchange(warp.held[barrier], 0);
    warp.barrier_votes = state.votes;
    warp.barrier_voters = state.voters;
  }
  state = {};
  barriers_begun &= ~(1U << barrier);
}

void Block::end_lanes(Warp& warp, Lanes lanes) {
  warp.alive &= ~lanes;
  if (warp.alive == 0) --live_warps;
  cluster->live_threads -= lanes == kAllLanes ? kWarpSize : std::popcount(lanes);
  if ((warp.barriers_begun | barriers_begun | cluster->arrived_threads) != 0)
    stop_awaiting(warp, lanes);
}

[[gnu::noinline]] void Block::stop_awaiting(Warp& warp, Lanes lanes) {
  for (const unsigned barrier : EachLane{warp.barriers_begun}) count_warp(warp, barrier);
  for (const unsigned barrier : EachLane{barriers_begun}) complete(barrier);
  if (cluster->arrived_threads == 0) return;
  cluster->arrived_threads -= std::popcount(lanes & warp.at_cluster_barrier);
  warp.at_cluster_barrier &= ~lanes;
  cluster->complete_barrier();
}

void Cluster::arrive(Warp& warp) {
  arrived_threads += std::popcount(warp.active & ~warp.at_cluster_barrier);
  warp.at_cluster_barrier |= warp.active;
  warp.has_progressed = true;
  complete_barrier();
}

void Cluster::complete_barrier() {
  if (arrived_threads < live_threads) return;
  if (Journal* journal = blocks[0].warps[0].core->journal.get()) journal->complete(*this);
  arrived_threads = 0;
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) warp.at_cluster_barrier = 0;
  }
}

}  // namespace uma::ptx
