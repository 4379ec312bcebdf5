#include "libuma/device/lifetimes.h"

#include "libuma/device/strict.h"
#include "libuma/device/transfer.h"
#include "libuma/window/window.h"
#include "protocol/check/junk.h"

namespace uma::lib {
namespace {

constexpr NodeId kInterleavedNode = kMulticastNode - 1;

}  // namespace

uint64_t logged_place(Process& process, const Place& place) {
  if ((place.entry.extent.shape & program::Extent::kStriped) == 0)
    return place.fabric_address().value;
  const bool is_mirror = process.space().is_private(place.address);
  const VirtualAddress shared =
      is_mirror ? process.feature<Strict>().shared_address(place.address) : place.address;
  return FabricAddress::of(PortId::of(kInterleavedNode)).value + shared.value;
}

uint64_t logged_place(Process& process, const void* pointer) {
  if (!process.observer().sees_accesses() || !touches_window(pointer, 1)) return 0;
  Place place{VirtualAddress::of(pointer)};
  return process.space().find(place.address, place.entry) == UMA_OK ? logged_place(process, place)
                                                                    : 0;
}

void note_reference(Process& process, check::Kind kind, const program::Extent& whole,
                    VirtualAddress address) {
  if (!process.observer().sees_accesses()) return;
  process.observer().note(
      {.kind = kind,
       .flags =
           (access_context.flags & check::kUndefined) | (address.value == 0 ? check::kHandle : 0U),
       .address = address.value,
       .place = logged_place(process, Place{whole.base, false, {whole}}),
       .bytes = whole.bytes,
       .value = whole.flags,
       .word = static_cast<uint32_t>(process.gpus().index_of(whole.address.port()))});
}

// By packets, which need no mapping. If the memory cannot be reached, its first use says so.
void fill_with_junk(Process& process, const program::Extent& allocation) {
  const Place start{allocation.base, false, {.extent = allocation, .backing = Entry::kRemote}};
  fill(process, start, check::kJunk, std::min(allocation.bytes, check::kMaxJunkBytes),
       Delivery::kWait);
}

}  // namespace uma::lib
