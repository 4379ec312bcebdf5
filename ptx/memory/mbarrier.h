// A barrier in shared memory, which counts arrivals and the bytes of asynchronous copies.
#pragma once

#include "ptx/emit/builder.h"
#include "ptx/warp/warp.h"

namespace uma::ptx {

// PTX leaves its layout open. Only its cluster's host thread touches it.
struct Mbarrier {
  // Throws a fault unless the generic address is an aligned word of shared memory.
  static Mbarrier& at(Warp& warp, unsigned lane, uint64_t address);
  // For a checked program: the next instruction changes the counts of the one there.
  static void record_update(Builder& b, Address address, check::Scope scope, bool releases);

  // Ends the phase if that leaves neither arrivals nor bytes to wait for.
  void count(int64_t arrivals, int64_t transferred);

  uint64_t phase : 1;
  uint64_t expected : 20;
  uint64_t pending : 21;
  int64_t bytes : 22;
};
static_assert(sizeof(Mbarrier) == 8);

}  // namespace uma::ptx
