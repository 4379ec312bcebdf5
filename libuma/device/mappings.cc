#include "libuma/device/mappings.h"

#include <cinttypes>

namespace uma::lib {
namespace {

using program::Extent;

void require_granular(uint64_t value, const char* name) {
  if (value % kGranularityBytes == 0) return;
  require(fail(UMA_ERROR_INVALID_ARGUMENT, "the %s, %#" PRIx64 ", is not a multiple of 2 MiB", name,
               value));
}

void require_range(VirtualAddress base, uint64_t bytes) {
  if (bytes != 0 && base + bytes > base) return;
  require(fail(UMA_ERROR_INVALID_ARGUMENT, "a range cannot have %" PRIu64 " bytes", bytes));
}

}  // namespace

Mappings::Mappings(Process& process)
    : space_(process.space()),
      addresses_(process.feature<PrivateAddresses>()),
      devices_(process.devices()) {}

uma_mem Mappings::adopt(const Extent& allocation) {
  const std::lock_guard lock(mutex_);
  return physical_.emplace(Process::new_handle(), Physical{allocation}).first->first;
}

Mappings::Physical& Mappings::held(uma_mem mem) {
  const auto entry = physical_.find(mem);
  if (entry == physical_.end() || entry->second.holds == 0) {
    require(fail(UMA_ERROR_INVALID_HANDLE,
                 "this process holds no uma_mem %" PRIu64 ": it was released, or never made here",
                 mem));
  }
  return entry->second;
}

Extent Mappings::allocation_of(uma_mem mem) {
  const std::lock_guard lock(mutex_);
  return held(mem).allocation;
}

uma_mem Mappings::retain(VirtualAddress address) {
  const std::lock_guard lock(mutex_);
  const uma_mem mem = mapped_at(address).mem;
  ++physical_.at(mem).holds;
  return mem;
}

Mappings::Unused Mappings::release(uma_mem mem) {
  const std::lock_guard lock(mutex_);
  --held(mem).holds;
  Unused unused;
  collect(mem, unused);
  return unused;
}

void Mappings::collect(uma_mem mem, Unused& unused) {
  const Physical& physical = physical_.at(mem);
  if (physical.holds != 0 || physical.mappings != 0) return;
  unused.push_back(physical.allocation);
  physical_.erase(mem);
}

VirtualAddress Mappings::reserve(uint64_t bytes, uint64_t alignment, VirtualAddress hint) {
  if (bytes == 0 || (bytes | hint.value) % kPageBytes != 0 || (alignment & (alignment - 1)) != 0) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "a reservation's size is above 0, its size and hint are multiples of 4 KiB, and "
                  "its alignment is 0 or a power of two");
  }
  const std::lock_guard lock(mutex_);
  const VirtualAddress base = addresses_.take(bytes, std::max(alignment, kGranularityBytes), hint);
  reservations_[base] = bytes;
  return base;
}

void Mappings::free(VirtualAddress base, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto entry = reservations_.find(base);
  if (entry == reservations_.end())
    require(fail(UMA_ERROR_INVALID_ARGUMENT, "no reservation starts at %p", base.pointer()));
  if (entry->second != bytes) {
    require(fail(UMA_ERROR_INVALID_ARGUMENT,
                 "the reservation at %p has %" PRIu64 " bytes, not %" PRIu64, base.pointer(),
                 entry->second, bytes));
  }
  if (const Mapped* mapped = first_mapped_in(base, bytes)) {
    require(fail(UMA_ERROR_INVALID_ARGUMENT, "memory is still mapped at %p; unmap it first",
                 mapped->extent.base.pointer()));
  }
  reservations_.erase(entry);
  addresses_.give_back(base);
}

const Mappings::Mapped* Mappings::first_mapped_in(VirtualAddress base, uint64_t bytes) const {
  auto entry = mapped_.upper_bound(base);
  if (entry != mapped_.begin() && base < std::prev(entry)->second.extent.end()) --entry;
  return entry != mapped_.end() && entry->first < base + bytes ? &entry->second : nullptr;
}

const Mappings::Mapped& Mappings::mapped_at(VirtualAddress address) const {
  const Mapped* mapped = first_mapped_in(address, 1);
  if (mapped == nullptr)
    require(fail(UMA_ERROR_NOT_MAPPED, "uma_mem_map has put nothing at %p", address.pointer()));
  return *mapped;
}

std::ranges::subrange<Mappings::Table::iterator> Mappings::whole_mappings(VirtualAddress base,
                                                                          uint64_t bytes) {
  require_range(base, bytes);
  const VirtualAddress end = base + bytes;
  for (VirtualAddress next = base; next < end;) {
    const Extent& extent = mapped_at(next).extent;
    if (extent.base != next || extent.end() > end) {
      require(fail(UMA_ERROR_INVALID_ARGUMENT,
                   "the range has only a part of the mapping of %" PRIu64 " bytes at %p",
                   extent.bytes, extent.base.pointer()));
    }
    next = extent.end();
  }
  return {mapped_.find(base), mapped_.lower_bound(end)};
}

// Reservations that touch count as one.
void Mappings::require_reserved(VirtualAddress base, uint64_t bytes) const {
  for (VirtualAddress next = base; next < base + bytes;) {
    auto entry = reservations_.upper_bound(next);
    const bool reserved =
        entry != reservations_.begin() && next - std::prev(entry)->first < std::prev(entry)->second;
    if (!reserved) {
      require(fail(UMA_ERROR_INVALID_ARGUMENT, "%p is not from uma_mem_address_reserve",
                   next.pointer()));
    }
    --entry;
    next = entry->first + entry->second;
  }
}

void Mappings::map(VirtualAddress base, uint64_t bytes, uint64_t offset, uma_mem mem) {
  require_range(base, bytes);
  require_granular(base.value, "address");
  require_granular(bytes, "size");
  require_granular(offset, "offset");
  const std::lock_guard lock(mutex_);
  Physical& physical = held(mem);
  const Extent& allocation = physical.allocation;
  if (offset > allocation.bytes || bytes > allocation.bytes - offset) {
    require(fail(UMA_ERROR_OUT_OF_BOUNDS,
                 "%" PRIu64 " bytes from offset %" PRIu64 " are not within the memory's %" PRIu64,
                 bytes, offset, allocation.bytes));
  }
  require_reserved(base, bytes);
  if (const Mapped* other = first_mapped_in(base, bytes)) {
    require(fail(UMA_ERROR_INVALID_ARGUMENT, "memory is mapped at %p already",
                 other->extent.base.pointer()));
  }
  const Extent extent{base,
                      bytes,
                      allocation.address + offset,
                      allocation.key,
                      allocation.flags,
                      Extent::kJoined | Extent::kUnlisted};
  require(space_.put_private(extent, false));
  mapped_[base] = {extent, mem};
  ++physical.mappings;
}

Mappings::Unused Mappings::unmap(VirtualAddress base, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto range = whole_mappings(base, bytes);
  space_.drop_private(base, bytes);
  Unused unused;
  for (const auto& [start, mapped] : range) {
    for (Device& device : devices_) {
      const SignalsBlocked blocked;
      device.rights().erase(start);
    }
    --physical_.at(mapped.mem).mappings;
    collect(mapped.mem, unused);
  }
  mapped_.erase(range.begin(), range.end());
  return unused;
}

std::set<NodeId> Mappings::homes_of(VirtualAddress base, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  std::set<NodeId> homes;
  for (const auto& [start, mapped] : whole_mappings(base, bytes))
    homes.insert(mapped.extent.address.node());
  return homes;
}

void Mappings::set_access(VirtualAddress base, uint64_t bytes,
                          std::span<const uma_mem_access_desc> descs) {
  const std::lock_guard lock(mutex_);
  for (auto& [start, mapped] : whole_mappings(base, bytes)) {
    for (const uma_mem_access_desc& desc : descs) mapped.access[desc.device] = desc.access;
    apply_access(mapped);
  }
}

void Mappings::open(Device& device) {
  const std::lock_guard lock(mutex_);
  if (device.is_open()) return;
  device.set_open();
  for (auto& [start, mapped] : mapped_) apply_access(mapped);
}

// A process's threads share its pages, so a pointer has the widest of its devices' rights.
void Mappings::apply_access(Mapped& mapped) {
  const auto with = [&](uma_mem_access access) {
    Extent extent = mapped.extent;
    if (access == UMA_MEM_READ) extent.flags |= UMA_READ_ONLY;
    return extent;
  };
  uma_mem_access widest = UMA_MEM_NO_ACCESS;
  for (Device& device : devices_) {
    const auto own = mapped.access.find(device.number());
    if (!device.is_open() || own == mapped.access.end()) continue;
    widest = std::max(widest, own->second);
    const SignalsBlocked blocked;
    if (own->second == UMA_MEM_NO_ACCESS) {
      device.rights().erase(mapped.extent.base);
    } else if (!device.rights().put({with(own->second)})) {
      throw std::bad_alloc();
    }
  }
  if (widest == mapped.widest) return;
  // This waits for the calls that are using it, which would otherwise fault.
  if (widest == UMA_MEM_NO_ACCESS) space_.drop_private(mapped.extent.base, mapped.extent.bytes);
  // The old access goes even if this fails, so asking for it again must map it again.
  mapped.widest = UMA_MEM_NO_ACCESS;
  require(space_.put_private(with(widest), widest != UMA_MEM_NO_ACCESS));
  mapped.widest = widest;
}

uma_mem_access Mappings::access_of(VirtualAddress address, int device) {
  const std::lock_guard lock(mutex_);
  const auto& access = mapped_at(address).access;
  const auto entry = access.find(device);
  return entry != access.end() ? entry->second : UMA_MEM_NO_ACCESS;
}

Device& open_device(Process& process, int number) {
  const PortId port = process.gpus().port_of(number);
  if (port.node() != process.node()) {
    require(fail(UMA_ERROR_INVALID_ARGUMENT,
                 "device %d is on node %u, and a process runs work only on its own node %u", number,
                 port.node(), process.node()));
  }
  Device& device = process.devices()[port.device()];
  if (port != process.port().home()) process.feature<Mappings>().open(device);
  return device;
}

}  // namespace uma::lib
