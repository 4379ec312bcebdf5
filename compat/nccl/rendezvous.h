// Where ranks meet before they have a team: fabric memory, whose handle is NCCL's unique ID.
#pragma once

#include <functional>

#include "compat/nccl/memory.h"

namespace uma::nccl {

inline constexpr int kMaxRanks = 4096;

// Both throw to end a wait.
struct Watch {
  std::function<void()> always;  // cheap
  std::function<void()> seldom;  // may ask other nodes
};

class Rendezvous {
 public:
  // This process keeps the memory until a later sweep finds that it is no longer needed.
  static uma_handle create();
  static void sweep();
  // Marks one that no rank will join.
  static void discard(const uma_handle& handle);

  Rendezvous(const uma_handle& handle, int rank, int size, Watch watch);

  // Block r of `all` becomes rank r's `own`. If it fails at one rank, it does at all that still
  // wait.
  void all_gather(void* all, const void* own, size_t bytes_each);
  uma_team form_team();
  // Runs `body`. If that throws, the ranks that wait for this one fail too.
  void or_tell_all(const std::function<void()>& body);

  int rank() const { return rank_; }
  int size() const { return size_; }

 private:
  struct Layout;

  void claim_seat();
  void check_next_seat();
  Error failure_of_another() const;
  void await(uint64_t arrivals);

  Memory memory_;
  Memory presence_;  // goes with this rank, even if that is killed
  Layout* layout_;
  int rank_;
  int size_;
  Watch watch_;
  uint64_t rounds_ = 0;
};

}  // namespace uma::nccl
