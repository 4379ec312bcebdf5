// Allocating, freeing and asking about memory.
#include <uma/memory.h>

#include "libuma/src/api/api.h"
#include "libuma/src/trap/window.h"

using namespace uma;
using namespace uma::lib;

uma_status lib::check_allocation(size_t bytes, unsigned flags) {
  const unsigned mode = flags & UMA_MODE_MASK;
  if (mode > UMA_MANAGED || (flags & ~(UMA_MODE_MASK | UMA_PRIVATE)) != 0) {
    return fail(UMA_ERROR_INVALID_ARGUMENT,
                "flags %#x are not one mode, with or without UMA_PRIVATE", flags);
  }
  if (bytes == 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "an allocation needs at least one byte");
  if (bytes > kMaxDeviceBytes)
    return fail(UMA_ERROR_OUT_OF_MEMORY, "%zu bytes are more than any GPU has", bytes);
  return UMA_OK;
}

uma_status lib::allocate(Session& session, PortId port, size_t bytes, unsigned flags,
                         VirtualAddress base, program::Extent& extent) {
  const uint64_t revocations = session.space().revocations();
  uma_status status = session.port().call(
      RecordKind::kAllocate, {bytes_of(program::AllocateRecord{port, flags, bytes, base})},
      writable_bytes_of(extent));
  if (status == UMA_OK) {
    status = session.space().install(extent, revocations);
    if (status == UMA_OK) return UMA_OK;
    session.port().call(RecordKind::kFree, {bytes_of(extent.base)});
  }
  return fail_while(status, "cannot allocate %zu bytes on device %d", bytes,
                    session.devices().index_of(port));
}

uma_status uma_alloc(int device, size_t bytes, unsigned flags, void** ptr) {
  return with_session([&](Session& session) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    const PortId port = session.devices().port_of(device);
    UMA_TRY(check_allocation(bytes, flags));
    program::Extent extent{};
    UMA_TRY(allocate(session, port, bytes, flags, {}, extent));
    *ptr = extent.base.pointer();
    return UMA_OK;
  });
}

uma_status uma_free(void* ptr) {
  return with_session([&](Session& session) {
    if (ptr == nullptr) return UMA_OK;
    // The free goes by the manager, and must not overtake writes that go by a switch.
    session.port().drain();
    const uma_status status =
        session.port().call(RecordKind::kFree, {bytes_of(VirtualAddress::of(ptr))});
    return status == UMA_OK ? UMA_OK : fail_while(status, "cannot free %p", ptr);
  });
}

uma_status uma_pointer_query(const void* ptr, uma_pointer_info* info) {
  return with_session([&](Session& session) {
    if (!touches_window(ptr, 1)) return fail(UMA_ERROR_NOT_MAPPED, "%p is not fabric memory", ptr);
    const VirtualAddress address = VirtualAddress::of(ptr);
    Entry entry{};
    if (const uma_status status = session.space().find(address, entry); status != UMA_OK) {
      return fail_while(status, "cannot find %p", ptr);
    }
    const program::Extent& extent = entry.extent;
    const PortId home = extent.address.port();
    const int device = entry.aperture == nullptr ? session.devices().index_of(home) : -1;
    return give(info,
                {.base = extent.base.pointer(),
                 .bytes = extent.bytes,
                 .flags = extent.flags,
                 .aperture = device == session.device() ? UMA_APERTURE_VIDEO : UMA_APERTURE_PEER,
                 .device = device,
                 .node = device >= 0 ? home.node() : -1,
                 .fabric_address = (extent.address + (address - extent.base)).value,
                 .native = entry.native()});
  });
}
