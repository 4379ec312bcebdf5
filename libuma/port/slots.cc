#include "libuma/port/slots.h"

#include <algorithm>
#include <bit>

#include "base/futex.h"

namespace uma::lib {

program::SlotIndex Slots::take_among(unsigned first, unsigned end) {
  for (size_t word = first / kPerWord; word < end / kPerWord; ++word) {
    uint64_t taken = taken_[word].load();
    while (~taken != 0) {
      const int bit = std::countr_one(taken);
      if (taken_[word].compare_exchange_weak(taken, taken | uint64_t{1} << bit))
        return static_cast<program::SlotIndex>(word * kPerWord + bit);
    }
  }
  return program::kNoSlot;
}

program::SlotIndex Slots::take() {
  const unsigned end = kOutermostEnd + std::min(HoldingSlots::depth, kNestedTiers) * kPerWord;
  program::SlotIndex slot = take_among(0, end);
  while (slot == program::kNoSlot) {
    wanted_ = 1;
    slot = take_among(0, end);
    if (slot == program::kNoSlot) futex_wait(wanted_, 1, 250ms);
  }
  return slot;
}

void Slots::give_back(program::SlotIndex slot) {
  taken_[slot / kPerWord].fetch_and(~(uint64_t{1} << slot % kPerWord));
  if (slot < kBlockingEnd && wanted_ != 0 && wanted_.exchange(0) != 0) futex_wake(wanted_);
}

}  // namespace uma::lib
