#include "protocol/coherence/policy.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace uma::coherence {
namespace {

constexpr uint8_t kMostDoubts = 10;

void follow(Advice& advice, const Counsel& counsel) {
  const bool set = counsel.set != 0;
  if (counsel.what == Counsel::kReadMostly) {
    advice.read_mostly = set;
  } else if (counsel.what == Counsel::kPreferredLocation) {
    advice.preferred = set ? counsel.device : kNoDevice;
  } else if (!set) {
    std::erase(advice.accessors, counsel.device);
  } else if (!advice.is_accessed_by(counsel.device)) {
    advice.accessors.insert(std::ranges::lower_bound(advice.accessors, counsel.device),
                            counsel.device);
  }
}

}  // namespace

bool Advice::is_accessed_by(PortId device) const {
  return std::ranges::binary_search(accessors, device);
}

void AdviceMap::apply(BlockIndex first, BlockIndex end, const Counsel& counsel) {
  const auto after = runs_.try_emplace(end, at(end)).first;
  const auto start = runs_.try_emplace(first, at(first)).first;
  for (auto run = start; run != after; ++run) follow(run->second, counsel);
  for (auto run = start; run != runs_.end() && run->first <= end;) {
    const bool repeats = run != runs_.begin() && std::prev(run)->second == run->second;
    run = repeats ? runs_.erase(run) : std::next(run);
  }
}

bool ThrashGuard::note_move(TimePoint now) {
  if (now - std::exchange(since_, now) > kLongestGap) moves_ = 0;
  pinned_ = ++moves_ >= kMoves << doubts_;
  if (pinned_) moves_ = words_ = 0;
  return pinned_;
}

void ThrashGuard::note_access(uint64_t offset, TimePoint now) {
  if (!pinned(now)) return;
  words_ |= uint64_t{1} << (offset / 8 * 0x9E37'79B9'7F4A'7C15 >> 58);
  if (std::popcount(words_) <= kMostWords) return;
  pinned_ = false;
  if (doubts_ < kMostDoubts) ++doubts_;
}

}  // namespace uma::coherence
