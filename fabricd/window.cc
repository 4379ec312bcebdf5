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
    auto lease = first_ending_after(base);
    while (lease != leases_.end() && lease->first < base + bytes && lease->second.lost) ++lease;
    if (lease != leases_.end() && lease->first < base + bytes) {
      position += (lease->first + lease->second.bytes) - base;
      continue;
    }
    position_ = position + bytes;
    if (position_ > horizon_)
      horizon_ = position_ + round_up(spec_.bytes / kHorizonSteps, kPageBytes);
    return base;
  }
  return std::nullopt;
}

bool Window::claim(VirtualAddress base, uint64_t bytes, NodeId node) {
  const uint64_t offset = base.value - spec_.base;
  if (bytes == 0 || (offset | bytes) % kPageBytes != 0 || offset > spec_.bytes ||
      bytes > spec_.bytes - offset) {
    return false;
  }
  for (auto entry = first_ending_after(base);
       entry != leases_.end() && entry->first < base + bytes;) {
    const Lease& lease = entry->second;
    if (!lease.lost) return entry->first == base && lease.bytes == bytes && lease.node == node;
    entry = leases_.erase(entry);
  }
  leases_[base] = {bytes, node};
  known_nodes_.insert(node);
  return true;
}

Window::Leases::iterator Window::erase(Leases::iterator lease) {
  if (ended_) ended_->push_back({lease->first, lease->second.bytes});
  return leases_.erase(lease);
}

bool Window::overlaps_ended(Range range) const {
  return ended_ && std::ranges::any_of(*ended_, [range](Range ended) {
           return ended.base < range.base + range.bytes && range.base < ended.base + ended.bytes;
         });
}

void Window::end(VirtualAddress base, NodeId node) {
  const auto entry = leases_.find(base);
  if (entry != leases_.end() && entry->second.node == node) erase(entry);
}

void Window::end_all(NodeId node, bool lost) {
  for (auto entry = leases_.begin(); entry != leases_.end();) {
    Lease& lease = entry->second;
    if (lease.node == node && lost) lease.lost = true;
    entry = lease.node == node && !lease.lost ? erase(entry) : std::next(entry);
  }
}

const Window::Lease* Window::find(VirtualAddress address) const {
  const auto entry = first_ending_after(address);
  return entry != leases_.end() && entry->first <= address ? &entry->second : nullptr;
}

void Window::resume_from(uint64_t horizon) {
  if (horizon > horizon_) position_ = horizon_ = horizon;
}

bool Window::restore(NodeId node, uint64_t horizon, std::span<const Range> held) {
  resume_from(horizon);
  if (!known_nodes_.contains(node) &&
      std::ranges::any_of(held, [this](Range range) { return overlaps_ended(range); })) {
    return false;
  }
  end_all(node, false);
  return std::ranges::all_of(held,
                             [&](Range range) { return claim(range.base, range.bytes, node); });
}

}  // namespace uma::fabricd
