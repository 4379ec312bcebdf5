// The calls of <uma/cache.h>.
#include <uma/cache.h>

#include "libuma/src/api/api.h"
#include "libuma/src/cache/cache.h"

using namespace uma;
using namespace uma::lib;

uma_status uma_cache_set_limit(size_t bytes) {
  return with_session([&](Session& session) {
    if (bytes < UMA_CACHE_MIN_BYTES) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the cache needs at least %u bytes, not %zu",
                  UMA_CACHE_MIN_BYTES, bytes);
    }
    Cache::of(session).set_limit(bytes);
    return UMA_OK;
  });
}

uma_status uma_cache_query(uma_cache_info* info) {
  return with_session([&](Session& session) {
    const CacheBlocks& blocks = Cache::of(session).blocks();
    return give(info, {.limit_bytes = blocks.limit_bytes(),
                       .used_bytes = blocks.used_bytes(),
                       .written_bytes = blocks.dirty_bytes()});
  });
}
