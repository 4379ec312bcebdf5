// Allocating, freeing and asking about memory.
#include <uma/memory.h>
#include <uma/pools.h>

#include "libuma/device/allocation.h"
#include "libuma/device/device_numbers.h"
#include "libuma/support/arguments.h"
#include "libuma/window/window.h"
#include "protocol/program/devices.h"

using namespace uma;
using namespace uma::lib;

uma_status uma_alloc(int device, size_t bytes, unsigned flags, void** ptr) {
  return with_process([&](Process& process) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    return allocate_for_program(process, port_of_device(process.gpus(), device), bytes, flags,
                                *ptr);
  });
}

uma_status uma_free(void* ptr) {
  return with_process([&](Process& process) { return free_memory(process, ptr); });
}

uma_status uma_pointer_query(const void* ptr, uma_pointer_info* info) {
  return with_process([&](Process& process) {
    if (!touches_window(ptr, 1)) return fail(UMA_ERROR_NOT_MAPPED, "%p is not fabric memory", ptr);
    const VirtualAddress address = VirtualAddress::of(ptr);
    Entry entry{};
    if (const uma_status status = process.space().find(address, entry); status != UMA_OK) {
      return fail_while(status, "cannot find %p", ptr);
    }
    const program::Extent& extent = entry.extent;
    PortId home = extent.address.port();
    // Managed memory has only its directory there, and stands for a GPU of that node.
    if (home.device() == kManagedDevice)
      home = home.node() == process.node() ? process.device().port() : PortId::of(home.node());
    const int device = entry.aperture == nullptr ? device_of_port(process.gpus(), home) : -1;
    const bool own_host = device == uma_host_device();
    const uma_aperture far = own_host ? UMA_APERTURE_SYS : UMA_APERTURE_PEER;
    program::Extent whole = extent;
    if (process.space().is_private(address)) {
      whole.flags |= UMA_PRIVATE;
    } else if (const uma_status status = find_whole(process, whole); status != UMA_OK) {
      return fail_while(status, "cannot find %p", ptr);
    }
    return give(info, {.base = whole.base.pointer(),
                       .bytes = whole.bytes,
                       .flags = whole.flags,
                       .aperture = device == process.device().number() ? UMA_APERTURE_VIDEO : far,
                       .device = device,
                       .node = device >= 0 ? home.node() : -1,
                       .fabric_address = (extent.address + (address - extent.base)).value,
                       .native = entry.native()});
  });
}
