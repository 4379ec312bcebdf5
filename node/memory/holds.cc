#include "node/memory/holds.h"

#include "net/messages/memory.h"

namespace uma::node {

void Holds::add(std::span<const AddressRange> ranges) {
  for (const AddressRange range : ranges) {
    if (counts_[range]++ == 0) untold_.insert(range);
  }
  tell_manager();
}

void Holds::drop(std::span<const AddressRange> ranges) {
  for (const AddressRange range : ranges) {
    if (--counts_.at(range) != 0) continue;
    counts_.erase(range);
    untold_.insert(range);
  }
  tell_manager();
}

void Holds::decline(std::span<const AddressRange> ranges) {
  untold_.insert(ranges.begin(), ranges.end());
  tell_manager();
}

std::vector<AddressRange> Holds::all() const {
  std::vector<AddressRange> ranges;
  ranges.reserve(counts_.size());
  for (const auto& [range, count] : counts_) ranges.push_back(range);
  return ranges;
}

void Holds::tell_manager() {
  if (untold_.empty() || !context_.manager.joined()) return;
  messages::ChangeHolds change;
  for (const AddressRange range : std::exchange(untold_, {})) {
    (counts_.contains(range) ? change.added : change.dropped).push_back(range);
  }
  context_.manager.notify(change);
}

}  // namespace uma::node
