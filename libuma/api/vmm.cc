// The calls of <uma/vmm.h>.
#include <uma/vmm.h>

#include "libuma/api/handle.h"
#include "libuma/device/allocation.h"
#include "libuma/device/device_numbers.h"
#include "libuma/device/lifetimes.h"
#include "libuma/device/mappings.h"
#include "libuma/device/queued_work.h"
#include "libuma/device/strict.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;
using program::Extent;

namespace {

template <class Body>
uma_status with_mappings(const char* call, Body&& body) {
  const uma_status status = with_process(
      [&](Process& process) { return body(process, process.feature<Mappings>()); }, call);
  return status == UMA_OK ? UMA_OK : fail_while(status, "%s", call);
}

// A failure does not stop the rest, which nothing else could free.
uma_status free_unused(Process& process, const Mappings::Unused& unused) {
  uma_status failure = UMA_OK;
  for (const Extent& allocation : unused) {
    if (const uma_status status =
            free_memory(process, allocation.base.pointer(), allocation.address);
        status != UMA_OK)
      failure = status;
  }
  return failure;
}

// Takes the reference that the record asks for.
uma_status adopt(Process& process, Mappings& mappings, RecordKind kind, Bytes record,
                 uma_mem& mem) {
  Extent allocation{};
  UMA_TRY(ask_for_memory(process, kind, record, allocation));
  mem = mappings.adopt(allocation);
  const bool is_new = kind == RecordKind::kAllocate;
  const bool has_junk = is_new && process.feature<Strict>().is_on();
  const FlaggedAccesses undefined(has_junk ? check::kUndefined : check::Flag{});
  note_reference(process, is_new ? check::Kind::kAllocate : check::Kind::kImport, allocation, {});
  if (has_junk) fill_with_junk(process, allocation);
  return UMA_OK;
}

uma_status check_access(Process& process, const uma_mem_access_desc& desc,
                        const std::set<NodeId>& homes) {
  const NodeId node = process.gpus().port_of(desc.device).node();
  std::underlying_type_t<uma_mem_access> access = 0;  // C may have stored any number
  std::memcpy(&access, &desc.access, sizeof access);
  if (access == UMA_MEM_NO_ACCESS) return UMA_OK;
  if (access != UMA_MEM_READ && access != UMA_MEM_READ_WRITE)
    return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no access %u", access);
  // This process's own node has reached them all.
  if (node == process.node()) return UMA_OK;
  for (const NodeId home : homes)
    UMA_TRY(process.queue().call(RecordKind::kRoute, {bytes_of(program::RouteRecord{node, home})}));
  return UMA_OK;
}

}  // namespace

uma_status uma_mem_granularity(int device, size_t* bytes) {
  return with_process([&](Process& process) {
    require_pointer(bytes, "bytes");
    port_of_device(process.gpus(), device);
    *bytes = kGranularityBytes;
    return UMA_OK;
  });
}

uma_status uma_mem_create(int device, size_t bytes, unsigned flags, uma_mem* mem) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    require_pointer(mem, "mem");
    *mem = 0;
    const PortId port = port_of_device(process.gpus(), device);
    if (flags != UMA_DIRECT && flags != UMA_POSTED)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "flags %#x are not UMA_DIRECT or UMA_POSTED", flags);
    if (bytes % kGranularityBytes != 0)
      return fail(UMA_ERROR_INVALID_ARGUMENT, "%zu bytes are not a multiple of 2 MiB", bytes);
    UMA_TRY(check_allocation(bytes, flags));
    const program::AllocateRecord record{port, flags, bytes, {}, Extent::kUnlisted};
    return adopt(process, mappings, RecordKind::kAllocate, bytes_of(record), *mem);
  });
}

uma_status uma_mem_release(uma_mem mem) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    return free_unused(process, mappings.release(mem));
  });
}

uma_status uma_mem_retain(const void* ptr, uma_mem* mem) {
  return with_mappings(__func__, [&](Process&, Mappings& mappings) {
    require_pointer(mem, "mem");
    *mem = mappings.retain(VirtualAddress::of(ptr));
    return UMA_OK;
  });
}

uma_status uma_mem_export(uma_mem mem, uma_handle* handle) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    require_pointer(handle, "handle");
    const Extent allocation = mappings.allocation_of(mem);
    *handle = encode_handle(
        {allocation.address.node(), process.fabric().cluster, allocation.base, allocation.key});
    return UMA_OK;
  });
}

uma_status uma_mem_import(const uma_handle* handle, uma_mem* mem) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    require_pointer(mem, "mem");
    *mem = 0;
    const Handle opened = open_handle(process.fabric().cluster, handle);
    const program::ImportRecord record{opened.home, Extent::kUnlisted, 0, opened.pointer,
                                       opened.key};
    return adopt(process, mappings, RecordKind::kImport, bytes_of(record), *mem);
  });
}

uma_status uma_mem_query(uma_mem mem, uma_mem_info* info) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    const Extent allocation = mappings.allocation_of(mem);
    return give(info, {.bytes = allocation.bytes,
                       .device = device_of_port(process.gpus(), allocation.address.port()),
                       .flags = allocation.flags});
  });
}

uma_status uma_mem_address_reserve(size_t bytes, size_t alignment, void* hint, void** ptr) {
  return with_mappings(__func__, [&](Process&, Mappings& mappings) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    *ptr = mappings.reserve(bytes, alignment, VirtualAddress::of(hint)).pointer();
    return UMA_OK;
  });
}

uma_status uma_mem_address_free(void* ptr, size_t bytes) {
  return with_mappings(__func__, [&](Process&, Mappings& mappings) {
    mappings.free(VirtualAddress::of(ptr), bytes);
    return UMA_OK;
  });
}

uma_status uma_mem_map(void* ptr, size_t bytes, size_t offset, uma_mem mem) {
  return with_mappings(__func__, [&](Process&, Mappings& mappings) {
    mappings.map(VirtualAddress::of(ptr), bytes, offset, mem);
    return UMA_OK;
  });
}

uma_status uma_mem_unmap(void* ptr, size_t bytes) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    await_work_on(process, Span::of(ptr, bytes));
    return free_unused(process, mappings.unmap(VirtualAddress::of(ptr), bytes));
  });
}

uma_status uma_mem_set_access(void* ptr, size_t bytes, const uma_mem_access_desc* descs,
                              size_t count) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    require_pointer(descs, "descs");
    if (count == 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "it names no device");
    const std::set<NodeId> homes = mappings.homes_of(VirtualAddress::of(ptr), bytes);
    for (const uma_mem_access_desc& desc : std::span(descs, count))
      UMA_TRY(check_access(process, desc, homes));
    mappings.set_access(VirtualAddress::of(ptr), bytes, {descs, count});
    return UMA_OK;
  });
}

uma_status uma_mem_get_access(const void* ptr, int device, uma_mem_access* access) {
  return with_mappings(__func__, [&](Process& process, Mappings& mappings) {
    require_pointer(access, "access");
    process.gpus().port_of(device);
    *access = mappings.access_of(VirtualAddress::of(ptr), device);
    return UMA_OK;
  });
}
