// Blocks and clusters, and the barriers at which their warps meet.
#pragma once

#include "ptx/warp/notes.h"
#include "ptx/warp/warp.h"

namespace uma::ptx {

struct Cluster;

struct Block {
  struct Barrier {
    uint32_t warps = 0;     // that have arrived
    uint32_t expected = 0;  // warps; 0 for all that have not ended
    uint32_t votes = 0;
    uint32_t voters = 0;
  };

  // The warp's active lanes arrive. If they wait, they are in Warp::at_barrier until it completes.
  // `threads` is 0 for the whole block.
  void arrive(Warp& warp, unsigned barrier, uint32_t threads, bool waits, Lanes votes);
  // Threads that have ended are not waited for.
  void end_lanes(Warp& warp, Lanes lanes);

  Cluster* cluster = nullptr;
  Extent3 index{};
  uint32_t rank = 0;  // in its cluster
  uint32_t live_warps = 0;
  uint32_t barriers_begun = 0;  // a bit for each that has warps
  std::vector<RegisterLine> shared;
  Region shared_region;  // the same, as its own threads address it
  std::vector<Warp> warps;
  std::array<Barrier, kBarriers> barriers{};
  std::unique_ptr<BlockNotes> notes;  // for a journal

 private:
  void stop_awaiting(Warp& warp, Lanes lanes);
  void count_warp(Warp& warp, unsigned barrier);
  void complete(unsigned barrier);
};

// Blocks that start together, and share one thread of the host.
struct Cluster {
  void arrive(Warp& warp);
  void complete_barrier();

  uint64_t number = 0;  // in the grid, with x fastest
  Extent3 index{};
  uint32_t live_threads = 0;
  uint32_t arrived_threads = 0;
  Batch awaited = 0;  // the first that any warp needs, if all are parked
  std::vector<Block> blocks;
};

}  // namespace uma::ptx
