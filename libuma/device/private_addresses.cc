#include "libuma/device/private_addresses.h"

#include <unistd.h>

namespace uma::lib {
namespace {

// Ranks on different hosts may have one process ID, and processes of different jobs one rank.
uint64_t scatter(int rank) {
  const uint64_t identity = static_cast<uint64_t>(getpid()) << 20 | static_cast<uint64_t>(rank);
  return identity * 0x9E37'79B9'7F4A'7C15 >> 16;
}

}  // namespace

PrivateAddresses::PrivateAddresses(Process& process)
    : space_(process.space()),
      begin_(space_.private_base()),
      end_(begin_ + space_.private_bytes()),
      next_(begin_) {
  const uint64_t half = (end_ - begin_) / 2;
  next_mirror_ = begin_ + half + scatter(process.rank()) % (half / kPageBytes) * kPageBytes;
}

PrivateAddresses::Ranges::iterator PrivateAddresses::first_ending_after(VirtualAddress address) {
  const auto next = ranges_.upper_bound(address);
  if (next == ranges_.begin()) return next;
  const auto before = std::prev(next);
  return address - before->first < before->second.bytes ? before : next;
}

bool PrivateAddresses::is_free(VirtualAddress base, uint64_t bytes) {
  if (base < begin_ || base > end_ || bytes > end_ - base) return false;
  const auto next = first_ending_after(base);
  return next == ranges_.end() || next->first >= base + bytes;
}

// It leaves a gap after each range, so that an overrun faults.
VirtualAddress PrivateAddresses::advance(VirtualAddress& cursor, uint64_t bytes,
                                         uint64_t alignment) {
  for (VirtualAddress base : {cursor, begin_}) {
    while (alignment <= end_.value) {
      base = {round_up(base.value, alignment)};
      if (base > end_ || bytes > end_ - base) break;
      if (is_free(base, bytes)) {
        cursor = base + bytes + kPageBytes;
        return base;
      }
      const auto& [start, range] = *first_ending_after(base);
      base = start + range.bytes + kPageBytes;
    }
  }
  throw Failure(UMA_ERROR_OUT_OF_MEMORY, "this process's " + std::to_string(end_ - begin_) +
                                             " bytes of private addresses have no room for " +
                                             std::to_string(bytes) +
                                             "; they grow with the fabric's --window");
}

VirtualAddress PrivateAddresses::take(uint64_t bytes, uint64_t alignment, VirtualAddress hint) {
  require(space_.reserve_private());
  const std::lock_guard lock(mutex_);
  const bool as_hinted = hint.value % alignment == 0 && is_free(hint, bytes);
  const VirtualAddress base = as_hinted ? hint : advance(next_, bytes, alignment);
  ranges_[base] = {bytes};
  return base;
}

void PrivateAddresses::give_back(VirtualAddress base) {
  const std::lock_guard lock(mutex_);
  ranges_.erase(base);
}

VirtualAddress PrivateAddresses::begin_mirror(VirtualAddress shared, uint64_t bytes) {
  require(space_.reserve_private());
  const uint64_t span = program::span_of(bytes);
  const std::lock_guard lock(mutex_);
  const VirtualAddress base = advance(next_mirror_, span, kPageBytes);
  ranges_[base] = {span, shared};
  return base;
}

std::optional<VirtualAddress> PrivateAddresses::original_of(VirtualAddress address) {
  const std::lock_guard lock(mutex_);
  const auto range = first_ending_after(address);
  if (range == ranges_.end() || range->first > address || range->second.original.value == 0)
    return std::nullopt;
  return range->second.original + (address - range->first);
}

void PrivateAddresses::end_mirror(VirtualAddress address) {
  std::unique_lock lock(mutex_);
  const auto range = first_ending_after(address);
  if (range == ranges_.end() || range->first > address || range->second.original.value == 0) return;
  range->second.original = {};
  const auto [base, ended] = *range;
  lock.unlock();
  space_.drop_private(base, ended.bytes);
  give_back(base);
}

}  // namespace uma::lib
