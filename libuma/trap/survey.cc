// Walks the regions under a range of addresses.
#include "libuma/trap/survey.h"

#include <algorithm>
#include <cinttypes>

#include "libuma/support/error.h"
#include "libuma/window/window.h"

namespace uma::lib {

uma_status locate(VirtualAddress address, bool writing, Region& region) {
  if (!touches_window(address.pointer(), 1)) {
    const uint64_t begin = window_begin.load(std::memory_order_relaxed);
    region = {Path::kForeign, {address.value < begin ? begin : UINT64_MAX}, true};
    return UMA_OK;
  }
  if (in_forked_child()) {
    return fail(UMA_ERROR_NOT_INITIALIZED,
                "a forked child cannot use its parent's fabric memory at %#" PRIx64
                "; copy the data out before fork()",
                address.value);
  }
  UMA_TRY(resolve(address, region));
  if (writing && !region.writable) {
    return fail(UMA_ERROR_ACCESS_DENIED, "cannot write to %#" PRIx64 ": it is mapped read-only",
                address.value);
  }
  return UMA_OK;
}

Survey survey(const void* pointer, size_t bytes, bool writing) {
  Survey found;
  while (found.usable_bytes < bytes) {
    const VirtualAddress address = VirtualAddress::of(pointer) + found.usable_bytes;
    Region region{};
    found.status = locate(address, writing, region);
    if (found.status != UMA_OK) break;
    found.remote |= region.path == Path::kRemote;
    found.paged |= region.path == Path::kPaged;
    const size_t left = bytes - found.usable_bytes;
    found.usable_bytes +=
        region.end.value == UINT64_MAX ? left : std::min(left, region.end - address);
  }
  return found;
}

}  // namespace uma::lib
