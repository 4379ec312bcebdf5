#include "fabricd/window.h"

#include <algorithm>

namespace uma::fabricd {
namespace {

constexpr uint64_t kHorizonSteps = 512;

}  // namespace

Window::Leases::const_iterator Window::first_ending_after(VirtualAddress address) const {
  const auto next = leases_.upper_bound(address);
  if (next == leases_.begin()) return next;
  const auto before = std::prev(next);
  return address - before->first < before->second.bytes ? before : next;
}

std::optional<VirtualAddress> Window::advance(uint64_t bytes) {
  if (bytes > spec_.bytes) return std::nullopt;
  for (uint64_t position = position_; position - position_ <= spec_.bytes;) {
    const uint64_t offset = position % spec_.bytes;
    if (bytes > spec_.bytes - offset) {
      position += spec_.bytes - offset;
      continue;
    }
    const VirtualAddress base{spec_.base + offset};
    if (const auto end = end_of_obstacle({base, bytes})) {
      position += *end - base;
      continue;
    }
    position_ = position + bytes;
    if (position_ > horizon_)
      horizon_ = position_ + round_up(spec_.bytes / kHorizonSteps, kPageBytes);
    return base;
  }
  return std::nullopt;
}

std::optional<VirtualAddress> Window::end_of_obstacle(Range range) const {
  for (auto lease = first_ending_after(range.base);
       lease != leases_.end() && lease->first < range.end(); ++lease) {
    if (!lease->second.lost) return lease->first + lease->second.bytes;
  }
  const auto next = depths_.upper_bound(range.base);
  if (next == depths_.end()) return std::nullopt;
  const bool starts_in_hold = next != depths_.begin() && std::prev(next)->second != 0;
  if (starts_in_hold) return next->first;
  return next->first < range.end() ? std::optional(std::next(next)->first) : std::nullopt;
}

bool Window::contains(Range range) const {
  const uint64_t offset = range.base.value - spec_.base;
  return range.bytes != 0 && (offset | range.bytes) % kPageBytes == 0 && offset <= spec_.bytes &&
         range.bytes <= spec_.bytes - offset;
}

void Window::change_depth(Range range, int change) {
  const auto before = [this](auto step) {
    return step == depths_.begin() ? 0 : std::prev(step)->second;
  };
  const auto split = [&](VirtualAddress at) {
    return depths_.try_emplace(at, before(depths_.lower_bound(at))).first;
  };
  const auto first = split(range.base);
  const auto last = split(range.end());
  for (auto step = first; step != last; ++step) step->second += change;
  for (const auto step : {last, first}) {
    if (step->second == before(step)) depths_.erase(step);
  }
}

void Window::hold(Range range, NodeId node) {
  if (!contains(range)) return;
  std::set<NodeId>& holders = holds_[range];
  if (holders.empty()) change_depth(range, 1);
  holders.insert(node);
}

void Window::drop(Range range, NodeId node) {
  const auto entry = holds_.find(range);
  if (entry == holds_.end() || entry->second.erase(node) == 0 || !entry->second.empty()) return;
  holds_.erase(entry);
  change_depth(range, -1);
}

Window::Range Window::hold_around(Range part) const {
  for (auto entry = holds_.upper_bound({part.base, ~uint64_t{0}}); entry != holds_.begin();) {
    if ((--entry)->first.end() >= part.end()) return entry->first;
  }
  return part;
}

bool Window::claim(VirtualAddress base, uint64_t bytes, NodeId node) {
  if (!contains({base, bytes})) return false;
  for (auto entry = first_ending_after(base);
       entry != leases_.end() && entry->first < base + bytes;) {
    const Lease& lease = entry->second;
    if (!lease.lost) return entry->first == base && lease.bytes == bytes && lease.node == node;
    entry = leases_.erase(entry);
  }
  leases_[base] = {bytes, node};
  return true;
}

void Window::end(VirtualAddress base, NodeId node) {
  const auto entry = leases_.find(base);
  if (entry != leases_.end() && entry->second.node == node) leases_.erase(entry);
}

std::vector<Window::Range> Window::end_all(NodeId node, bool lost) {
  std::vector<Range> ended;
  for (auto entry = leases_.begin(); entry != leases_.end();) {
    Lease& lease = entry->second;
    if (lease.node == node && lost && !std::exchange(lease.lost, true)) {
      if (ended.empty() || ended.back().end() != entry->first) ended.push_back({entry->first});
      ended.back().bytes += lease.bytes;
    }
    entry = lease.node == node && !lease.lost ? leases_.erase(entry) : std::next(entry);
  }
  for (auto entry = holds_.begin(); entry != holds_.end();) drop(entry++->first, node);
  return ended;
}

const Window::Lease* Window::find(VirtualAddress address) const {
  const auto entry = first_ending_after(address);
  return entry != leases_.end() && entry->first <= address ? &entry->second : nullptr;
}

void Window::resume_from(uint64_t horizon) {
  if (horizon > horizon_) position_ = horizon_ = horizon;
}

bool Window::restore(NodeId node, const messages::HeldAddresses& held) {
  resume_from(held.horizon);
  end_all(node, false);
  for (const Range range : held.holds) hold(range, node);
  return std::ranges::all_of(held.leases,
                             [&](Range range) { return claim(range.base, range.bytes, node); });
}

}  // namespace uma::fabricd
