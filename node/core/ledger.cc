#include "node/core/ledger.h"

#include <algorithm>

namespace uma::node {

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
  if (freed_.size() > kMaxFreed) freed_.erase(freed_.begin());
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
  limit = std::min(limit, entries.size());
  std::ranges::partial_sort(entries, entries.begin() + static_cast<ptrdiff_t>(limit),
                            std::greater{}, &Entry::traffic);
  entries.resize(limit);
  return entries;
}

}  // namespace uma::node
