// What the benchmarks between two GPUs share.
#pragma once

#include <cmath>

#include "tools/bench/ranks/bench.h"

namespace uma::bench {

inline constexpr size_t kStreamCopyBytes = 4 * kMiB;
inline constexpr double kPacingTolerance = 0.1;
// How much more one unit may cost at the larger scale, for growth to count as linear.
inline constexpr double kLinearTolerance = 1.25;

inline void copy_explicitly(void* dst, const void* src, size_t bytes) {
  require(uma_copy(dst, src, bytes));
}

// The first GPU that only packets reach, on another node if there is one.
inline int remote_device() {
  int neighbour = -1;
  for (int device = 0; device < uma_device_count(); ++device) {
    int reachable = 0;
    require(uma_can_access_peer(uma_device(), device, &reachable));
    const uma_device_info info = describe_device(device);
    if (reachable == 0 || info.native != 0) continue;
    if (info.node != describe_device(uma_device()).node) return device;
    neighbour = device;
  }
  if (neighbour >= 0) return neighbour;
  throw Unavailable("no GPU is remote; add a node, or --isolate-gpus");
}

// Leaves room for the other buffers on a small GPU.
inline size_t fitting(const Bench& bench, size_t bytes) {
  return std::min<size_t>(bytes, round_down(bench.hbm_for_rank / 4, sizeof(uint64_t)));
}

// Every rank's memory for one benchmark, on its own GPU.
inline std::vector<uint64_t*> share_pointers(const Bench& bench, const Memory& own) {
  std::vector<uint64_t*> all(bench.ranks);
  uint64_t* pointer = own.data();
  require(uma_allgather(UMA_WORLD, static_cast<void*>(all.data()), static_cast<void*>(&pointer),
                        sizeof pointer));
  return all;
}

inline bool compares_with_floors(const Plan& plan) { return plan.peers && plan.paced_seconds == 0; }

inline void add_rows(Bench& bench, const std::vector<Entry>& entries, const Medians& seconds,
                     const std::function<std::vector<Cell>(double)>& figures) {
  for (const Entry& entry : entries) {
    if (std::isnan(seconds[entry.name])) continue;
    std::vector<Cell> cells = figures(seconds[entry.name]);
    cells.insert(cells.begin(), entry.name);
    bench.report.add_row(std::move(cells));
  }
}

inline void judge_pacing(Report& report, const std::string& what, double measured,
                         double modelled) {
  report.at_most(Level::kTarget, what + ": its distance from the profile, as a share",
                 std::abs(measured / modelled - 1), kPacingTolerance);
}

}  // namespace uma::bench
