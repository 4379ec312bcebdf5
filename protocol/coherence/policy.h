// What decides whether a block moves: the programs' advice, and its own history.
#pragma once

#include <map>
#include <vector>

#include "base/clock.h"
#include "protocol/coherence/messages.h"

namespace uma::coherence {

struct Advice {
  bool read_mostly = false;
  PortId preferred = kNoDevice;
  std::vector<PortId> accessors;  // sorted

  bool is_accessed_by(PortId device) const;
  bool operator==(const Advice&) const = default;
};

class AdviceMap {
 public:
  const Advice& at(BlockIndex block) const { return std::prev(runs_.upper_bound(block))->second; }
  void apply(BlockIndex first, BlockIndex end, const Counsel& counsel);

 private:
  // Each lasts until the next, and differs from it.
  std::map<BlockIndex, Advice> runs_{{0, {}}};
};

// Pins a block that writers keep taking from each other. That pays while they share a few words. If
// they use many, one migration is cheaper: the pin ends, and the next takes twice as long to come.
class ThrashGuard {
 public:
  static constexpr unsigned kMoves = 8;
  static constexpr Duration kLongestGap = 50ms;
  static constexpr Duration kPinTime = 200ms;
  static constexpr int kMostWords = 16;

  bool pinned(TimePoint now) const { return pinned_ && now - since_ < kPinTime; }
  // Returns true if this move pins the block where it goes.
  bool note_move(TimePoint now);
  void note_access(uint64_t offset, TimePoint now);

 private:
  TimePoint since_{};   // the last move
  uint64_t words_ = 0;  // a bit for each hash of a word that was accessed during the pin
  uint16_t moves_ = 0;
  uint8_t doubts_ = 0;
  bool pinned_ = false;
};

}  // namespace uma::coherence
