// Exporting and importing: the calls that make and use handles.
#include <uma/memory.h>

#include "libuma/api/handle.h"
#include "libuma/api/open_objects.h"
#include "libuma/device/allocation.h"
#include "libuma/device/lifetimes.h"
#include "libuma/device/queued_work.h"
#include "libuma/device/strict.h"
#include "libuma/device/transfer.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

struct uma_import_request {
  uma_status start(Process& process, const uma_handle* opaque, unsigned flags) {
    if ((flags & ~UMA_READ_ONLY) != 0) {
      return fail(UMA_ERROR_INVALID_ARGUMENT,
                  "an import takes 0 or UMA_READ_ONLY: the mode is fixed at allocation");
    }
    const Handle handle = open_handle(process.fabric().cluster, opaque);
    pointer = handle.pointer;
    revocations = process.space().revocations();
    const program::ImportRecord record{handle.home, 0, flags, pointer, handle.key};
    process.queue().submit(ticket, RecordKind::kImport, {bytes_of(record)});
    return UMA_OK;
  }

  // Takes the node's answer, and gives the slot back.
  void settle(Process& process) {
    if (!ticket) return;
    program::Extent extent{};
    status = ticket.finish(writable_bytes_of(extent));
    ticket = {};
    if (status == UMA_OK) {
      status = process.space().install(extent, revocations);
      // Its other stripes may have been mapped with other rights.
      if (status == UMA_OK) status = find_whole(process, extent);
      if (status == UMA_OK) process.space().forget_other_rights(extent);
      if (status == UMA_OK)
        status = guarded([&] {
          const uint64_t offset = pointer - extent.base;
          pointer = process.feature<Strict>().relocate(extent, pointer, Strict::Hold::kReference);
          process.feature<QueuedWork>().hold(pointer, {{pointer.value - offset}, extent.bytes});
          note_reference(process, check::Kind::kImport, extent, {pointer.value - offset});
          return UMA_OK;
        });
      if (status != UMA_OK) process.queue().call(RecordKind::kFree, {bytes_of(pointer)});
    }
    if (status != UMA_OK) sentence = last_sentence();
  }

  uma_status finish(Process& process, void** ptr) {
    settle(process);
    *ptr = status == UMA_OK ? pointer.pointer() : nullptr;
    return status == UMA_OK
               ? UMA_OK
               : fail(status, "cannot import %p: %s", pointer.pointer(), sentence.c_str());
  }

  void detach() {
    ticket = {};
    status = UMA_ERROR_NOT_INITIALIZED;
    sentence = "the request was made before uma_finalize";
  }

  Ticket ticket;
  VirtualAddress pointer;
  uint64_t revocations = 0;
  uma_status status = UMA_OK;
  std::string sentence;
};

using OpenImports = OpenObjects<uma_import_request>;

uma_status uma_export(void* ptr, uma_handle* handle) {
  return with_process([&](Process& process) {
    require_pointer(handle, "handle");
    Place place;
    if (const uma_status status = locate(process, VirtualAddress::of(ptr), 1, false, place);
        status != UMA_OK) {
      return fail_while(status, "cannot export %p", ptr);
    }
    if (place.foreign || place.entry.aperture != nullptr) {
      return fail(UMA_ERROR_NOT_MAPPED, "cannot export %p: it is not from uma_alloc", ptr);
    }
    program::Extent whole = place.entry.extent;
    if ((whole.shape & program::Extent::kUnlisted) != 0) {
      return fail(UMA_ERROR_INVALID_ARGUMENT,
                  "cannot export %p: it is from uma_mem_map; use uma_mem_export", ptr);
    }
    const auto& strict = process.feature<Strict>();
    whole.base = strict.shared_address(whole.base);
    if (const uma_status status = find_whole(process, whole); status != UMA_OK)
      return fail_while(status, "cannot export %p", ptr);
    *handle = encode_handle({whole.address.node(), process.fabric().cluster,
                             strict.shared_address(place.address), whole.key});
    return UMA_OK;
  });
}

uma_status uma_import(const uma_handle* handle, unsigned flags, void** ptr) {
  return with_process([&](Process& process) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    uma_import_request request{process.queue().take_ticket()};
    UMA_TRY(request.start(process, handle, flags));
    return request.finish(process, ptr);
  });
}

uma_status uma_import_async(const uma_handle* handle, unsigned flags,
                            uma_import_request** request) {
  return with_process([&](Process& process) {
    require_pointer(request, "request");
    *request = nullptr;
    auto made = std::make_unique<uma_import_request>();
    made->ticket = process.queue().lasting_ticket();
    // With too many in flight, this one is finished now rather than keep a slot from others.
    const bool now = !made->ticket;
    if (now) made->ticket = process.queue().take_ticket();
    UMA_TRY(made->start(process, handle, flags));
    if (now) made->settle(process);
    process.feature<OpenImports>().add(made.get());
    *request = made.release();
    return UMA_OK;
  });
}

uma_status uma_import_wait(uma_import_request* request, void** ptr) {
  return with_process([&](Process& process) {
    require_pointer(request, "request");
    require_pointer(ptr, "ptr");
    process.feature<OpenImports>().remove(request);
    return std::unique_ptr<uma_import_request>(request)->finish(process, ptr);
  });
}

uma_status uma_import_test(uma_import_request* request, void** ptr) {
  return with_process([&](Process&) {
    require_pointer(request, "request");
    if (request->ticket && !request->ticket.ready())
      return fail(UMA_ERROR_NOT_READY, "the import has not finished");
    return uma_import_wait(request, ptr);
  });
}
