// The names of the kinds of finding, which users' scripts and suppression files depend on.
#pragma once

#include <array>

#include "tools/check/analysis/finding.h"

namespace uma::tools {

struct KindName {
  const char* key;
  const char* title;
};

// By Finding::Kind.
inline constexpr auto kKindNames = std::to_array<KindName>({
    {"missing_fence", "a flag overtook its data (missing fence)"},
    {"missing_release", "a flag is sent without a release (missing release)"},
    {"missing_acquire", "a flag is read without an acquire (missing acquire)"},
    {"wrong_scope", "synchronization does not reach the other side (wrong scope)"},
    {"missing_proxy_fence", "memory is used through two proxies (missing proxy fence)"},
    {"unfinished_copy", "memory is used before an asynchronous copy has finished"},
    {"write_race", "write race: the same bytes are written twice with nothing ordering them"},
    {"read_write_race", "read/write race: bytes are read and written with nothing ordering them"},
    {"stale_signal", "a wait can end on the wrong signal (stale signal)"},
    {"use_after_free", "use after free"},
    {"out_of_bounds", "out of bounds: an access past the requested size"},
    {"uninitialized_read", "memory is read that was never written"},
    {"divergent_barrier", "divergent barrier: not all of a block's threads come to it"},
    {"plain_multicast", "a plain load or store on a multicast pointer"},
    {"forgotten_import", "leak: memory is kept alive at exit by a forgotten import"},
    {"stale_mapping", "stale mapping: memory is used after its creator has released it"},
});
static_assert(kKindNames.size() == check::Finding::kStaleMapping + 1);

}  // namespace uma::tools
