// Hands out the slots in which the node answers. Safe in a signal handler.
//
// A thread that waits for a slot while it holds others could wait for ever, so slots come in tiers.
// Each level of nesting may use more of them than the one before, and so always finds one that a
// deeper level will soon give back. Requests that may stay open for long have a tier of their own,
// and never wait for it.
#pragma once

#include <array>
#include <atomic>

#include "libuma/support/scoped.h"
#include "protocol/program/segment.h"

namespace uma::lib {

// Lives while this thread holds slots and may need another.
class HoldingSlots : Scoped<unsigned> {
 public:
  HoldingSlots() : Scoped(depth, depth + 1) {}

 private:
  friend class Slots;
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local unsigned depth = 0;
};

// The lowest free slot is taken, so that few staging blocks are ever touched.
class Slots {
 public:
  // For a request that the caller goes on to wait for. It waits if there is none.
  program::SlotIndex take();
  // These two give kNoSlot if there is none. The first deepens a pipeline.
  program::SlotIndex take_spare() { return take_among(0, kSpareEnd); }
  program::SlotIndex take_lasting() { return take_among(kBlockingEnd, program::kSlots); }
  void give_back(program::SlotIndex slot);

 private:
  static constexpr unsigned kPerWord = 64;
  static constexpr unsigned kSpareEnd = 128;
  static constexpr unsigned kOutermostEnd = kSpareEnd + 1024;
  static constexpr unsigned kNestedTiers = 2;
  static constexpr unsigned kBlockingEnd = kOutermostEnd + kNestedTiers * kPerWord;

  program::SlotIndex take_among(unsigned first, unsigned end);

  std::array<std::atomic<uint64_t>, program::kSlots / kPerWord> taken_{};
  std::atomic<uint32_t> wanted_{0};  // a futex: 1 while a thread may sleep for want of one
};

}  // namespace uma::lib
