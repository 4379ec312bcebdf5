// One launch's clusters, as its workers share them out. Any thread may use it.
#pragma once

#include <algorithm>
#include <atomic>

#include "ptx/code/launch.h"

namespace uma::ptx {

class Grid {
 public:
  struct Share {
    uint64_t next = 0;
    uint64_t end = 0;
  };

  // `workspace` is for Core.
  Grid(const Launch& its_launch, uint64_t its_workspace)
      : launch(its_launch),
        workspace(its_workspace),
        shape{launch.grid[0] / launch.cluster[0], launch.grid[1] / launch.cluster[1],
              launch.grid[2] / launch.cluster[2]},
        clusters_(uint64_t{shape[0]} * shape[1] * shape[2]),
        share_(std::clamp<uint64_t>(clusters_ / 256, 1, 64)),
        wave_(std::max<int64_t>(launch.max_resident_blocks /
                                    (launch.cluster[0] * launch.cluster[1] * launch.cluster[2]),
                                1)),
        room_(wave_) {}

  // The lowest clusters that nobody has taken. It is empty if there are none.
  Share take_share() { return take(share_); }
  // As many as the GPU has room for.
  Share take_wave() { return take(wave_); }
  uint64_t untaken() const { return clusters_ - std::min(next_.load(), clusters_); }

  // A worker needs a place on the GPU for each cluster that it runs at once.
  bool take_place(bool even_if_full) {
    if (room_.fetch_sub(1) > 0 || even_if_full) return true;
    give_place();
    return false;
  }
  void give_place() { ++room_; }

  const Launch& launch;
  const uint64_t workspace;
  const Extent3 shape;  // in clusters

 private:
  Share take(uint64_t count) {
    const uint64_t first = std::min(next_.fetch_add(count), clusters_);
    return {first, std::min(first + count, clusters_)};
  }

  const uint64_t clusters_;
  const uint64_t share_;
  const int64_t wave_;
  std::atomic<uint64_t> next_{0};
  std::atomic<int64_t> room_;
};

}  // namespace uma::ptx
