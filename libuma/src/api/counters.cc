// The calls of <uma/counters.h>.
#include "libuma/src/api/counters.h"

#include <sys/mman.h>

#include "libuma/src/api/api.h"
#include "libuma/src/trap/tally.h"
#include "libuma/src/trap/window.h"
#include "protocol/profile/records.h"

using namespace uma;
using namespace uma::lib;

namespace {

// It keeps one slot for its staging block. If the node has gone, the next call says so.
class SharedTally : public Feature {
 public:
  explicit SharedTally(Session& session) : call_(session.port()) {
    // Zeros that take no memory until they are used.
    const MutableBytes block = call_.staging();
    if (madvise(block.data(), block.size(), MADV_REMOVE) != 0)
      std::ranges::fill(block, std::byte{});
    set_tally(&tally());
    tell(profile::kShareTally);
  }
  ~SharedTally() override {
    set_tally(nullptr);
    tell(profile::kWithdrawTally);
  }

  profile::Tally& tally() const {
    return *reinterpret_cast<profile::Tally*>(call_.staging().data());
  }

 private:
  void tell(RecordKind kind) {
    if (call_.send(kind, {}) == UMA_OK) call_.wait();
  }

  Call call_;
};

}  // namespace

void lib::share_tally(Session& session) { session.feature<SharedTally>(); }

uma_status uma_counters_query(uma_counters* counters) {
  return with_session([&](Session& session) {
    require_pointer(counters, "counters");
    profile::LinkTotals links{};
    UMA_TRY(session.port().call(profile::kReadCounters, {}, writable_bytes_of(links)));
    const profile::Tally& tally = session.feature<SharedTally>().tally();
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
  return with_session([&](Session& session) {
    require_pointer(name, "name");
    const std::string_view text = name;
    if (text.size() > UMA_MAX_NAME_BYTES) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the name has %zu bytes, and may have %d",
                  text.size(), UMA_MAX_NAME_BYTES);
    }
    if (!touches_window(ptr, 1)) return fail(UMA_ERROR_NOT_MAPPED, "%p is not fabric memory", ptr);
    Entry entry{};
    uma_status status = session.space().find(VirtualAddress::of(ptr), entry);
    if (status == UMA_OK) status = find_whole(session, entry.extent);
    if (status == UMA_OK) {
      profile::NameRecord record{entry.extent, {}};
      text.copy(record.name, text.size());
      status = session.port().call(profile::kNameAllocation, {bytes_of(record)});
    }
    return status == UMA_OK ? UMA_OK : fail_while(status, "cannot name %p", ptr);
  });
}
