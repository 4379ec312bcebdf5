// Allocating, freeing and asking about memory.
#include <uma/memory.h>

#include "libuma/src/api/api.h"
#include "libuma/src/api/devices.h"
#include "libuma/src/api/strict.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/trap/window.h"
#include "protocol/program/devices.h"
#include "protocol/program/mapping_records.h"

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
                         VirtualAddress base, program::Extent& extent, uint32_t shape) {
  const uint64_t revocations = session.space().revocations();
  uma_status status = session.port().call(
      RecordKind::kAllocate, {bytes_of(program::AllocateRecord{port, flags, bytes, base, shape})},
      writable_bytes_of(extent));
  if (status == UMA_OK) {
    status = session.space().install(extent, revocations);
    if (status == UMA_OK) inspect::note(check::Kind::kAllocate, extent);
    if (status == UMA_OK) return UMA_OK;
    session.port().call(RecordKind::kFree, {bytes_of(extent.base)});
  }
  return fail_while(status, "cannot allocate %zu bytes on %s", bytes,
                    name_of_device(session.devices(), port).c_str());
}

uma_status lib::find_whole(Session& session, program::Extent& extent) {
  if ((extent.shape & program::Extent::kStriped) == 0) return UMA_OK;
  return session.port().call(program::kLookupWhole, {bytes_of(program::LookupRecord{extent.base})},
                             writable_bytes_of(extent));
}

uma_status uma_alloc(int device, size_t bytes, unsigned flags, void** ptr) {
  return with_session([&](Session& session) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    const PortId port = port_of_device(session.devices(), device);
    UMA_TRY(check_allocation(bytes, flags));
    program::Extent extent{};
    auto& strict = session.feature<Strict>();
    UMA_TRY(allocate(session, port, bytes, strict.allocation_flags(flags), {}, extent));
    strict.allocated(extent.base);
    *ptr = extent.base.pointer();
    return UMA_OK;
  });
}

uma_status uma_free(void* ptr) {
  return with_session([&](Session& session) {
    if (ptr == nullptr) return UMA_OK;
    const VirtualAddress address =
        session.feature<Strict>().release(VirtualAddress::of(ptr), Strict::Hold::kReference);
    // The free goes by the manager, and must not overtake writes that go by a switch.
    session.port().drain();
    inspect::note(check::Kind::kFree, address.value);
    const uma_status status = session.port().call(RecordKind::kFree, {bytes_of(address)});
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
    PortId home = extent.address.port();
    // Managed memory has only its directory there, and stands for a GPU of that node.
    if (home.device() == kManagedDevice)
      home = home.node() == session.port_id().node() ? session.port_id() : PortId::of(home.node());
    const int device = entry.aperture == nullptr ? device_of_port(session.devices(), home) : -1;
    const bool own_host = device == uma_host_device();
    const uma_aperture far = own_host ? UMA_APERTURE_SYS : UMA_APERTURE_PEER;
    program::Extent whole = extent;
    if (session.space().is_private(address)) {
      whole.flags |= UMA_PRIVATE;
    } else if (const uma_status status = find_whole(session, whole); status != UMA_OK) {
      return fail_while(status, "cannot find %p", ptr);
    }
    return give(info, {.base = whole.base.pointer(),
                       .bytes = whole.bytes,
                       .flags = whole.flags,
                       .aperture = device == session.device() ? UMA_APERTURE_VIDEO : far,
                       .device = device,
                       .node = device >= 0 ? home.node() : -1,
                       .fabric_address = (extent.address + (address - extent.base)).value,
                       .native = entry.native()});
  });
}
