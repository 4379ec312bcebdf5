// The calls of <uma/counters.h>.
#include <uma/counters.h>

#include "libuma/device/allocation.h"
#include "libuma/device/lifetimes.h"
#include "libuma/inspect/inspector.h"
#include "libuma/inspect/log.h"
#include "libuma/support/arguments.h"
#include "libuma/window/window.h"
#include "protocol/profile/records.h"

using namespace uma;
using namespace uma::lib;

uma_status uma_counters_query(uma_counters* counters) {
  return with_process([&](Process& process) {
    require_pointer(counters, "counters");
    profile::LinkTotals links{};
    UMA_TRY(process.queue().call(profile::kReadCounters, {}, writable_bytes_of(links)));
    const profile::Tally& tally = inspect::shared_tally(process);
    return give(counters, {.packets_sent = links.packets_sent,
                           .bytes_sent = links.bytes_sent,
                           .packets_received = links.packets_received,
                           .bytes_received = links.bytes_received,
                           .traps = tally.traps,
                           .cache_fills = tally.cache_fills,
                           .cache_fill_bytes = tally.cache_fill_bytes});
  });
}

uma_status uma_set_name(const void* ptr, const char* name) {
  return with_process([&](Process& process) {
    require_pointer(name, "name");
    const std::string_view text = name;
    if (text.size() > UMA_MAX_NAME_BYTES) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the name has %zu bytes, and may have %d",
                  text.size(), UMA_MAX_NAME_BYTES);
    }
    if (!touches_window(ptr, 1)) return fail(UMA_ERROR_NOT_MAPPED, "%p is not fabric memory", ptr);
    Entry entry{};
    uma_status status = process.space().find(VirtualAddress::of(ptr), entry);
    if (status == UMA_OK) status = find_whole(process, entry.extent);
    if (status == UMA_OK) {
      profile::NameRecord record{entry.extent, {}};
      text.copy(record.name, text.size());
      status = process.queue().call(profile::kNameAllocation, {bytes_of(record)});
    }
    if (status == UMA_OK && process.observer().sees_accesses()) {
      inspect::append({.kind = check::Kind::kName,
                       .address = VirtualAddress::of(ptr).value,
                       .place = logged_place(process, ptr),
                       .value = inspect::add_label(text, "", 0)});
    }
    return status == UMA_OK ? UMA_OK : fail_while(status, "cannot name %p", ptr);
  });
}
