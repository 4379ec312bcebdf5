// Runs a whole grid in a hostile order, which is a function of a seed and of what the warps read.
//
// No choice comes from the clock or from when an answer arrives. A turn that only polls draws
// nothing and counts for nothing, so the length of a wait does not change what follows it.
#pragma once

#include "ptx/machine/late_stores.h"
#include "ptx/machine/worker.h"

namespace uma::ptx {

class ShakenWorker final : public Worker {
 public:
  // Turns of other warps, after which one that is held goes on whatever they do.
  static constexpr uint64_t kLongestHold = 16384;

  // It must be the grid's only worker. When run() returns, what it has sent has landed.
  ShakenWorker(Grid& grid, LateStores& stores, uint64_t seed);

 private:
  struct Seat {
    Warp* warp;
    Quantum quantum;
    uint64_t held_until = 0;  // a count of turns
  };
  // The warps of one resident cluster, in the order of their next turns.
  struct Seating {
    Draws draws;
    std::vector<Seat> seats;
  };

  State work() override;
  Round run_pass(bool is_thorough);
  void run_seats(Cluster& cluster, Seating& seating, bool is_thorough, Round& round);
  void draw_next_turn(Seating& seating, Seat& seat);
  bool has_wave();
  Seating start_next(Cluster& cluster);
  bool admit(size_t clusters);
  bool end_first_hold();
  bool let_more_go(const Round& round);
  void settle();
  State end_slice();

  LateStores& stores_;
  const uint64_t seed_;
  Draws draws_;
  const uint64_t longest_quantum_;
  uint64_t holds_left_;
  uint64_t slice_;                 // turns in one run()
  std::vector<uint64_t> wave_;     // the clusters of the share that have not started, last first
  std::vector<Seating> seatings_;  // one for each of resident_
  uint64_t turns_ = 0;
  uint64_t turns_at_last_change_ = 0;  // of the resident clusters
  unsigned slices_with_stores_ = 0;
};

}  // namespace uma::ptx
