// Exporting and importing: the calls that make and use handles.
#include <uma/memory.h>

#include <unordered_set>

#include "libuma/src/api/api.h"
#include "libuma/src/api/handle.h"
#include "libuma/src/api/strict.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/memory/transfer.h"

using namespace uma;
using namespace uma::lib;

Handle lib::open_handle(const Session& session, const uma_handle* opaque) {
  require_pointer(opaque, "handle");
  const std::optional<Handle> handle = decode_handle(*opaque);
  if (!handle) {
    throw Failure(UMA_ERROR_INVALID_HANDLE, "the handle is damaged, or uma_export did not make it");
  }
  if (handle->cluster != session.fabric().cluster) {
    throw Failure(UMA_ERROR_WRONG_CLUSTER, "the handle is from another cluster; check UMA_DIR");
  }
  return *handle;
}

struct uma_import_request {
  uma_status start(Session& session, const uma_handle* opaque, unsigned flags) {
    if ((flags & ~UMA_READ_ONLY) != 0) {
      return fail(UMA_ERROR_INVALID_ARGUMENT,
                  "an import takes 0 or UMA_READ_ONLY: the mode is fixed at allocation");
    }
    const Handle handle = open_handle(session, opaque);
    pointer = handle.pointer;
    revocations = session.space().revocations();
    const program::ImportRecord record{handle.home, 0, flags, pointer, handle.key};
    return call.send(RecordKind::kImport, {bytes_of(record)});
  }

  // Takes the node's answer, and gives the slot back.
  void settle(Session& session) {
    if (!call) return;
    program::Extent extent{};
    status = call.finish(writable_bytes_of(extent));
    call = {};
    if (status == UMA_OK) {
      status = session.space().install(extent, revocations);
      // Its other stripes may have been mapped with other rights.
      if (status == UMA_OK) status = find_whole(session, extent);
      if (status == UMA_OK) session.space().forget_other_rights(extent);
      if (status == UMA_OK)
        status = guarded([&] {
          pointer = session.feature<Strict>().relocate(extent, pointer, Strict::Hold::kReference);
          return UMA_OK;
        });
      if (status != UMA_OK) session.port().call(RecordKind::kFree, {bytes_of(pointer)});
    }
    if (status == UMA_OK) inspect::note(check::Kind::kImport, extent);
    if (status != UMA_OK) sentence = last_sentence();
  }

  uma_status finish(Session& session, void** ptr) {
    settle(session);
    *ptr = status == UMA_OK ? pointer.pointer() : nullptr;
    return status == UMA_OK
               ? UMA_OK
               : fail(status, "cannot import %p: %s", pointer.pointer(), sentence.c_str());
  }

  Call call;
  VirtualAddress pointer;
  uint64_t revocations = 0;
  uma_status status = UMA_OK;
  std::string sentence;
};

namespace {

// A request may outlive its session, and its Call must not.
class OpenImports : public Feature {
 public:
  explicit OpenImports(Session& /*session*/) {}
  ~OpenImports() override {
    for (uma_import_request* request : requests_) {
      request->call = {};
      request->status = UMA_ERROR_NOT_INITIALIZED;
      request->sentence = "the request was made before uma_finalize";
    }
  }

  void add(uma_import_request* request) {
    const std::lock_guard lock(mutex_);
    requests_.insert(request);
  }
  void remove(uma_import_request* request) {
    const std::lock_guard lock(mutex_);
    requests_.erase(request);
  }

 private:
  std::mutex mutex_;
  std::unordered_set<uma_import_request*> requests_;
};

}  // namespace

uma_status uma_export(void* ptr, uma_handle* handle) {
  return with_session([&](Session& session) {
    require_pointer(handle, "handle");
    Place place;
    if (const uma_status status = locate(session, VirtualAddress::of(ptr), 1, false, place);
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
    const auto& strict = session.feature<Strict>();
    whole.base = strict.shared_address(whole.base);
    if (const uma_status status = find_whole(session, whole); status != UMA_OK)
      return fail_while(status, "cannot export %p", ptr);
    *handle = encode_handle({whole.address.node(), session.fabric().cluster,
                             strict.shared_address(place.address), whole.key});
    return UMA_OK;
  });
}

uma_status uma_import(const uma_handle* handle, unsigned flags, void** ptr) {
  return with_session([&](Session& session) {
    require_pointer(ptr, "ptr");
    *ptr = nullptr;
    uma_import_request request{Call(session.port())};
    UMA_TRY(request.start(session, handle, flags));
    return request.finish(session, ptr);
  });
}

uma_status uma_import_async(const uma_handle* handle, unsigned flags,
                            uma_import_request** request) {
  return with_session([&](Session& session) {
    require_pointer(request, "request");
    *request = nullptr;
    auto made = std::make_unique<uma_import_request>();
    made->call = Call::spare(session.port());
    // With too many in flight, this one is finished now rather than keep a slot from others.
    const bool now = !made->call;
    if (now) made->call = Call(session.port());
    UMA_TRY(made->start(session, handle, flags));
    if (now) made->settle(session);
    session.feature<OpenImports>().add(made.get());
    *request = made.release();
    return UMA_OK;
  });
}

uma_status uma_import_wait(uma_import_request* request, void** ptr) {
  return with_session([&](Session& session) {
    require_pointer(request, "request");
    require_pointer(ptr, "ptr");
    session.feature<OpenImports>().remove(request);
    return std::unique_ptr<uma_import_request>(request)->finish(session, ptr);
  });
}

uma_status uma_import_test(uma_import_request* request, void** ptr) {
  return with_session([&](Session&) {
    require_pointer(request, "request");
    if (request->call && !request->call.ready())
      return fail(UMA_ERROR_NOT_READY, "the import has not finished");
    return uma_import_wait(request, ptr);
  });
}
