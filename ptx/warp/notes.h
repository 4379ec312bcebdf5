// What a journal remembers of a cluster while that runs.
#pragma once

#include "protocol/check/event.h"
#include "ptx/warp/warp.h"

namespace uma::ptx {

struct WarpNotes {
  struct Reading {
    const Instruction* instruction;
    uint64_t address;
    uint64_t digest;
  };

  // What it reads and fences next is news, even if it is the same again.
  void forget() {
    reading_count = 0;
    fence = nullptr;
  }

  std::array<Reading, 16> readings;  // a ring of the last strong ones
  uint32_t reading_count = 0;
  const Instruction* fence = nullptr;    // if it has only polled and found nothing new since
  const Instruction* aligned = nullptr;  // the barrier at which only some of its lanes are
  Lanes reads_later = 0;                 // see Journal::mark
  Lanes writes_later = 0;
  bool has_released = false;  // to the cluster, since it last came to that's barrier
  bool owes_leave = false;    // the cluster's barrier has completed
};

// Of one of a block's barriers, until it completes.
struct BarrierNotes {
  const Instruction* aligned = nullptr;  // the first to which the whole block had to come
  check::Stack labels{};                 // of that one
  bool has_arrivals = false;             // that were logged
};

struct BlockNotes {
  std::vector<WarpNotes> warps;
  std::array<BarrierNotes, kBarriers> barriers{};
};

}  // namespace uma::ptx
