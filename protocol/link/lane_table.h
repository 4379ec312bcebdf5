// A small map from lanes to accounts, in one array.
//
// A switch visits its links in turn, so it finds each one's tables out of the cache. A node-based
// map then costs several misses and an allocation for every packet.
#pragma once

#include <utility>
#include <vector>

#include "protocol/link/link.h"

namespace uma {

// Linear probing, at most three quarters full. Adding or erasing moves other entries.
template <class Value>
class LaneTable {
 public:
  size_t size() const { return size_; }

  Value* find(Lane lane) {
    Slot& slot = slots_[place_of(lane)];
    return slot.used ? &slot.value : nullptr;
  }

  Value& operator[](Lane lane) {
    if (Value* value = find(lane)) return *value;
    if (++size_ * 4 > slots_.size() * 3) resize(slots_.size() * 2);
    return (slots_[place_of(lane)] = {lane, true, {}}).value;
  }

  // The lane is in the table. Later entries of its run move up, so no search ends early.
  void erase(Lane lane) {
    size_t hole = place_of(lane);
    for (size_t at = wrap(hole + 1); slots_[at].used; at = wrap(at + 1)) {
      if (wrap(at - home_of(slots_[at].lane)) >= wrap(at - hole)) {
        slots_[std::exchange(hole, at)] = slots_[at];
      }
    }
    slots_[hole].used = false;
    if (--size_ == 0 && slots_.size() > kKeptSlots) resize(kKeptSlots);
  }

 private:
  static constexpr size_t kFirstSlots = 4;
  static constexpr size_t kKeptSlots = 64;

  struct Slot {
    Lane lane = 0;
    bool used = false;
    Value value{};
  };

  size_t wrap(size_t index) const { return index & (slots_.size() - 1); }
  size_t home_of(Lane lane) const { return wrap(lane * uint64_t{0x9E37'79B9'7F4A'7C15} >> 40); }

  // Where it is, or else where it would go.
  size_t place_of(Lane lane) const {
    size_t at = home_of(lane);
    while (slots_[at].used && slots_[at].lane != lane) at = wrap(at + 1);
    return at;
  }

  void resize(size_t count) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
      if (slot.used) slots_[place_of(slot.lane)] = slot;
    }
  }

  std::vector<Slot> slots_{kFirstSlots};
  size_t size_ = 0;
};

}  // namespace uma
