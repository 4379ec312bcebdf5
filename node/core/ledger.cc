#include "node/core/ledger.h"

#include <algorithm>
#include <array>

namespace uma::node {
namespace {

// Half of each list goes to those that rank highest by this, or an old job's busy allocations would
// hide all of a later one's. Addresses rise until the window wraps.
auto freshness(const Ledger::Entry* entry) { return std::pair(!entry->freed, entry->extent.base); }

}  // namespace

void Ledger::bind(GrantKey key, Entry* entry) {
  if (key == GrantKey::kNone) return;
  by_grant_.resize(std::max(by_grant_.size(), index_of(key) + 1));
  by_grant_[index_of(key)] = entry;
}

void Ledger::add(const program::Extent& extent, GrantKey read_only_key) {
  remove(extent);
  Entry& entry = live_[extent.base] = {extent, read_only_key};
  for (const GrantKey key : {extent.key, read_only_key}) bind(key, &entry);
}

void Ledger::remove(const program::Extent& extent) {
  auto held = live_.extract(extent.base);
  if (held.empty()) return;
  Entry& entry = held.mapped();
  for (const GrantKey key : {entry.extent.key, entry.read_only_key}) bind(key, nullptr);
  if (entry.accesses == 0) return;
  entry.freed = true;
  freed_.emplace(entry.traffic(), std::move(entry));
  if (freed_.size() <= kMaxFreed) return;

  std::array<const Entry*, kMaxFreed + 1> all{};
  std::ranges::transform(freed_, all.begin(), [](const auto& old) { return &old.second; });
  const auto middle = all.begin() + kMaxFreed / 2;
  std::ranges::nth_element(all, middle, std::greater{}, freshness);
  freed_.erase(std::ranges::find_if(
      freed_, [&](const auto& old) { return freshness(&old.second) <= freshness(*middle); }));
}

// By its key, since a program may have mapped it at an address of its own.
bool Ledger::set_name(const program::Extent& extent, std::string name) {
  const size_t index = index_of(extent.key);
  Entry* entry = index < by_grant_.size() ? by_grant_[index] : nullptr;
  if (entry == nullptr || entry->extent.key != extent.key) return false;
  entry->name = std::move(name);
  return true;
}

std::vector<const Ledger::Entry*> Ledger::busiest(size_t limit) const {
  std::vector<const Entry*> entries;
  for (const auto& [base, entry] : live_) {
    if (entry.accesses != 0 || !entry.name.empty()) entries.push_back(&entry);
  }
  for (const auto& [traffic, entry] : freed_) entries.push_back(&entry);
  if (entries.size() > limit) {
    const auto middle = entries.begin() + static_cast<ptrdiff_t>((limit + 1) / 2);
    const auto end = entries.begin() + static_cast<ptrdiff_t>(limit);
    std::ranges::nth_element(entries, middle, std::greater{}, &Entry::traffic);
    std::ranges::nth_element(middle, end, entries.end(), std::greater{}, freshness);
    entries.resize(limit);
  }
  std::ranges::sort(entries, std::greater{}, &Entry::traffic);
  return entries;
}

}  // namespace uma::node
