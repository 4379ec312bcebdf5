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

// Puts the warp at the start of the kernel, with these lanes.
void start_warp(Warp& warp, Lanes lanes);
// `landed` is the last batch that has. Unless it `is_thorough`, a warp that was polling runs only
// if its Watch has changed. It throws what instructions throw.
Turn take_turn(Warp& warp, Batch landed, bool is_thorough);

}  // namespace uma::ptx
