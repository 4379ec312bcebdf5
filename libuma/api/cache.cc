// The calls of <uma/cache.h>.
#include "libuma/pagers/cache.h"

#include <uma/cache.h>

#include "libuma/device/process.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

uma_status uma_cache_set_limit(size_t bytes) {
  return with_process([&](Process& process) {
    if (bytes < UMA_CACHE_MIN_BYTES) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the cache needs at least %u bytes, not %zu",
                  UMA_CACHE_MIN_BYTES, bytes);
    }
    Cache::of(process).set_limit(bytes);
    return UMA_OK;
  });
}

uma_status uma_cache_query(uma_cache_info* info) {
  return with_process([&](Process& process) {
    const CacheBlocks& blocks = Cache::of(process).blocks();
    return give(info, {.limit_bytes = blocks.limit_bytes(),
                       .used_bytes = blocks.used_bytes(),
                       .written_bytes = blocks.dirty_bytes()});
  });
}
