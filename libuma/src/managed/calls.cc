// The calls of <uma/managed.h>.
#include <uma/managed.h>

#include "libuma/src/api/api.h"
#include "libuma/src/api/devices.h"
#include "libuma/src/managed/pager.h"
#include "libuma/src/stream/stream.h"
#include "protocol/program/devices.h"

using namespace uma;
using namespace uma::coherence;
using namespace uma::lib;

namespace {

static_assert(UMA_MANAGED_BLOCK_BYTES == kBlockBytes);
static_assert(UMA_TIER_LOST == static_cast<int>(Location::kLost));

uma_status find_managed(Session& session, const void* pointer, size_t bytes, Place& place) {
  UMA_TRY(locate(session, VirtualAddress::of(pointer), bytes, false, place));
  if (!place.foreign && (place.entry.extent.flags & UMA_MODE_MASK) == UMA_MANAGED) return UMA_OK;
  return fail(UMA_ERROR_INVALID_ARGUMENT, "it is not managed memory");
}

uma_status call_on(Session& session, const char* verb, const void* pointer, size_t bytes,
                   RecordKind kind, Bytes argument, MutableBytes answer = {}) {
  // A contiguous range of a team is one allocation for each rank.
  for (size_t done = 0, piece = 0; done < bytes; done += piece) {
    const VirtualAddress address = VirtualAddress::of(pointer) + done;
    Place place{};
    uma_status status = find_managed(session, address.pointer(), bytes - done, place);
    if (status == UMA_OK) {
      piece = std::min(bytes - done, place.entry.extent.end() - address);
      status = session.port().call(kind, {bytes_of(managed::range_record(place, piece)), argument},
                                   answer);
    }
    UMA_TRY(in_context(status, verb, VirtualAddress::of(pointer), bytes));
  }
  return UMA_OK;
}

uma_status drain(int pool, bool resume) {
  return with_session([&](Session& session) {
    const DrainRecord record{port_of_device(session.devices(), pool), resume};
    if (record.pool.device() != kPoolDevice) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "device %d is not a pool", pool);
    }
    const uma_status status = session.port().call(kDrainRecord, {bytes_of(record)});
    if (status == UMA_OK) return UMA_OK;
    return fail_while(status, "cannot %s pool %u", resume ? "resume" : "drain", record.pool.node());
  });
}

}  // namespace

uma_status uma_advise(const void* ptr, size_t bytes, uma_advice advice, int device) {
  return with_session([&](Session& session) {
    if (advice < UMA_ADVISE_SET_READ_MOSTLY || advice > UMA_ADVISE_UNSET_ACCESSED_BY) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no advice %d", advice);
    }
    // They come in pairs, in the order of Counsel::What.
    Counsel counsel{static_cast<Counsel::What>((advice - 1) / 2), advice % 2 == 1, kNoDevice};
    if (counsel.what == Counsel::kAccessedBy) {
      counsel.device = session.devices().port_of(device);
    } else if (advice == UMA_ADVISE_SET_PREFERRED_LOCATION) {
      counsel.device = port_of_device(session.devices(), device);
    }
    return call_on(session, "advise on", ptr, bytes, kAdviseRecord, bytes_of(counsel));
  });
}

uma_status uma_prefetch(const void* ptr, size_t bytes, int device) {
  return with_session([&](Session& session) {
    return call_on(session, "prefetch", ptr, bytes, kPrefetchRecord,
                   bytes_of(port_of_device(session.devices(), device)));
  });
}

uma_status uma_prefetch_async(const void* ptr, size_t bytes, int device, uma_stream stream) {
  return with_session([&](Session& session) {
    port_of_device(session.devices(), device);
    if (Place place{}; bytes != 0) {
      UMA_TRY(in_context(find_managed(session, ptr, bytes, place), "prefetch",
                         VirtualAddress::of(ptr), bytes));
    }
    return add_to_stream(stream, [=] { return uma_prefetch(ptr, bytes, device); });
  });
}

uma_status uma_page_query(const void* ptr, uma_page_info* info) {
  return with_session([&](Session& session) {
    Location where{};
    UMA_TRY(call_on(session, "find", ptr, 1, kLocateRecord, {}, writable_bytes_of(where)));
    const auto number = [&](PortId port) {
      return port == kNoDevice ? -1 : device_of_port(session.devices(), port);
    };
    return give(info, {.tier = static_cast<uma_tier>(where.tier),
                       .device = where.tier < Location::kSpill ? number(where.device) : -1,
                       .node = where.device == kNoDevice ? -1 : where.device.node(),
                       .copies = static_cast<int>(where.copies),
                       .pinned = where.pinned,
                       .read_mostly = where.read_mostly,
                       .preferred_device = number(where.preferred),
                       .accessed_by = where.accessed_by});
  });
}

uma_status uma_pool_drain(int pool) { return drain(pool, false); }
uma_status uma_pool_resume(int pool) { return drain(pool, true); }
