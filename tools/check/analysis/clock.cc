#include "tools/check/analysis/clock.h"

#include <algorithm>
#include <utility>

namespace uma::check {

Time Clock::time_of(const Key& key) const {
  const Entries all = entries();
  Time time = 0;
  auto entry = all.begin();
  for (const Key& outer : {Key{key.root, key.stage}, Key{key.root, key.stage, key.group}, key}) {
    entry = std::ranges::lower_bound(entry, all.end(), outer, {}, &Moment::key);
    if (entry == all.end() || entry->key.root != key.root) break;
    if (entry->key.covers(key)) time = std::max(time, entry->time);
  }
  return time;
}

void Clock::join(const Clock& other) {
  if (empty()) {
    entries_ = other.entries_;
  } else if (!other.empty() && other.entries_ != entries_) {
    merge(other.entries(), &other);
  }
}

void Clock::join(const Moment& moment) {
  if (!knows(moment)) merge({&moment, 1}, nullptr);
}

// A key sorts before those that it covers, so one pass can drop them.
void Clock::merge(Entries others, const Clock* owner) {
  thread_local std::vector<Moment> merged;
  merged.clear();
  const Entries own = entries();
  Moment whole;
  Moment group;
  for (auto a = own.begin(), b = others.begin(); a != own.end() || b != others.end();) {
    Moment next;
    if (b == others.end() || (a != own.end() && a->key < b->key)) {
      next = *a++;
    } else if (a == own.end() || b->key < a->key) {
      next = *b++;
    } else {
      next = {a->key, std::max(a->time, b->time)};
      ++a, ++b;
    }
    if (whole.covers(next) || group.covers(next)) continue;
    if (next.key.member == 0) (next.key.group == 0 ? whole : group) = next;
    merged.push_back(next);
  }
  if (std::ranges::equal(merged, own)) return;
  entries_ = owner != nullptr && std::ranges::equal(merged, others)
                 ? owner->entries_
                 : std::make_shared<const std::vector<Moment>>(merged);
}

Clock Clock::meet(const Clock& other) const {
  Clock both;
  for (const auto& [one, another] : {std::pair(this, &other), std::pair(&other, this)}) {
    std::vector<Moment> shared;
    for (const Moment& entry : one->entries()) {
      const Time time = std::min(entry.time, another->time_of(entry.key));
      if (time != 0) shared.push_back({entry.key, time});
    }
    both.merge(shared, nullptr);
  }
  return both;
}

void Clock::advance_to(Stage stage) {
  std::vector<Moment> advanced;
  for (Moment entry : entries()) {
    if (std::exchange(entry.key.stage, stage) == Stage::kIssued) advanced.push_back(entry);
  }
  merge(advanced, nullptr);
}

}  // namespace uma::check
