// The calls of <uma/managed.h>.
#include "libuma/pagers/managed.h"

#include <uma/managed.h>

#include "libuma/device/device_numbers.h"
#include "libuma/stream/stream.h"
#include "libuma/support/arguments.h"
#include "protocol/program/devices.h"

using namespace uma;
using namespace uma::lib;

namespace {

using coherence::Counsel;
using coherence::kNoDevice;
using coherence::Location;

static_assert(UMA_MANAGED_BLOCK_BYTES == coherence::kBlockBytes);
static_assert(UMA_TIER_LOST == static_cast<int>(Location::kLost));

uma_status find_managed(Process& process, const void* pointer, size_t bytes, Place& place) {
  UMA_TRY(locate(process, VirtualAddress::of(pointer), bytes, false, place));
  if (!place.foreign && place.mode() == UMA_MANAGED) return UMA_OK;
  return fail(UMA_ERROR_INVALID_ARGUMENT, "it is not managed memory");
}

uma_status call_on(Process& process, const char* verb, const void* pointer, size_t bytes,
                   RecordKind kind, Bytes argument, MutableBytes answer = {}) {
  // A contiguous range of a team is one allocation for each rank.
  for (size_t done = 0, piece = 0; done < bytes; done += piece) {
    const VirtualAddress address = VirtualAddress::of(pointer) + done;
    Place place{};
    uma_status status = find_managed(process, address.pointer(), bytes - done, place);
    if (status == UMA_OK) {
      piece = std::min(bytes - done, place.entry.extent.end() - address);
      status = process.queue().call(kind, {bytes_of(managed::range_record(place, piece)), argument},
                                    answer);
    }
    UMA_TRY(in_context(status, verb, VirtualAddress::of(pointer), bytes));
  }
  return UMA_OK;
}

uma_status drain(int pool, bool resume) {
  return with_process([&](Process& process) {
    const coherence::DrainRecord record{port_of_device(process.gpus(), pool), resume};
    if (record.pool.device() != kPoolDevice) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "device %d is not a pool", pool);
    }
    const uma_status status = process.queue().call(coherence::kDrainRecord, {bytes_of(record)});
    if (status == UMA_OK) return UMA_OK;
    return fail_while(status, "cannot %s pool %u", resume ? "resume" : "drain", record.pool.node());
  });
}

}  // namespace

uma_status uma_advise(const void* ptr, size_t bytes, uma_advice advice, int device) {
  return with_process([&](Process& process) {
    if (advice < UMA_ADVISE_SET_READ_MOSTLY || advice > UMA_ADVISE_UNSET_ACCESSED_BY) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no advice %d", advice);
    }
    // They come in pairs, in the order of Counsel::What.
    Counsel counsel{static_cast<Counsel::What>((advice - 1) / 2), advice % 2 == 1, kNoDevice};
    if (counsel.what == Counsel::kAccessedBy) {
      counsel.device = process.gpus().port_of(device);
    } else if (advice == UMA_ADVISE_SET_PREFERRED_LOCATION) {
      counsel.device = port_of_device(process.gpus(), device);
    }
    return call_on(process, "advise on", ptr, bytes, coherence::kAdviseRecord, bytes_of(counsel));
  });
}

uma_status uma_prefetch(const void* ptr, size_t bytes, int device) {
  return with_process([&](Process& process) {
    return call_on(process, "prefetch", ptr, bytes, coherence::kPrefetchRecord,
                   bytes_of(port_of_device(process.gpus(), device)));
  });
}

uma_status uma_prefetch_async(const void* ptr, size_t bytes, int device, uma_stream stream) {
  return with_process([&](Process& process) {
    port_of_device(process.gpus(), device);
    if (Place place{}; bytes != 0) {
      UMA_TRY(in_context(find_managed(process, ptr, bytes, place), "prefetch",
                         VirtualAddress::of(ptr), bytes));
    }
    return add_to_stream(stream, {{Span::of(ptr, bytes)}},
                         [=] { return uma_prefetch(ptr, bytes, device); });
  });
}

uma_status uma_page_query(const void* ptr, uma_page_info* info) {
  return with_process([&](Process& process) {
    Location where{};
    UMA_TRY(
        call_on(process, "find", ptr, 1, coherence::kLocateRecord, {}, writable_bytes_of(where)));
    const auto number = [&](PortId port) {
      return port == kNoDevice ? -1 : device_of_port(process.gpus(), port);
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
