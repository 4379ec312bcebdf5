#include "protocol/semantic/ended_owner.h"

#include <fmt/core.h>

namespace uma {

std::string EndedOwner::clause() const {
  return fmt::format("rank {}, the owner, {}", (value >> 1) - 1,
                     (value & 1) != 0 ? "died" : "exited");
}

void EndedOwners::add(uint64_t first, uint64_t count, EndedOwner owner) {
  if (first + count <= first) return;
  forget(first, count);
  if (ranges_.size() == kMaxKept) forget(by_age_.begin()->second, 1);
  ranges_[first] = {first + count, added_, owner};
  by_age_[added_++] = first;
}

void EndedOwners::forget(uint64_t first, uint64_t count) {
  auto range = ranges_.upper_bound(first);
  if (range != ranges_.begin() && std::prev(range)->second.end > first) --range;
  for (; range != ranges_.end() && range->first < first + count; range = ranges_.erase(range))
    by_age_.erase(range->second.age);
}

EndedOwner EndedOwners::find(uint64_t number) const {
  const auto next = ranges_.upper_bound(number);
  if (next == ranges_.begin() || std::prev(next)->second.end <= number) return {};
  return std::prev(next)->second.owner;
}

std::string explain_absence(EndedOwner owner) {
  return "nothing is allocated there: it was freed" +
         (owner ? " when " + owner.clause() : ", or is out of bounds");
}

}  // namespace uma
