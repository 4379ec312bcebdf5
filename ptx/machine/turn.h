// Runs one warp until it ends, has to wait, or has had its share.
#pragma once

#include "ptx/warp/core.h"

namespace uma::ptx {

enum class Turn : uint8_t {
  kWorked,   // or ended
  kPolls,    // it is waiting for memory to change, or for a time
  kParked,   // for a batch
  kBlocked,  // for other threads of its cluster
};

// Puts a block's warps at the start of the kernel.
void start_warps(std::span<Warp> warps, const Routine& routine, uint32_t threads);
// `landed` is the last batch that has. Unless it `is_thorough`, a warp that was polling runs only
// if its Watch has changed. It throws what instructions throw.
using TakeTurn = Turn (*)(Warp& warp, Batch landed, bool is_thorough);
// The one that suits this CPU.
TakeTurn choose_take_turn();

// How much a shaken warp may do in a turn.
struct Quantum {
  uint64_t accesses = 1;
  bool is_polling = false;  // its loads do not count, or it might never be found to poll again
};
// The same, but the turn also ends after that many accesses, as one that has worked.
Turn take_short_turn(Warp& warp, Batch landed, bool is_thorough, Quantum quantum);

}  // namespace uma::ptx
