// The list of pagers, and their part in the end of a process.
#include <uma/memory.h>

#include <cstdio>

#include "libuma/src/cache/cache.h"
#include "libuma/src/managed/pager.h"
#include "libuma/src/memory/fences.h"
#include "libuma/src/memory/pager.h"
#include "libuma/src/session.h"
#include "libuma/src/trap/window.h"

namespace uma::lib {
namespace {

// A program need not call uma_finalize.
[[gnu::destructor]] void leave_at_exit() {
  Session* session = Session::current();
  if (session == nullptr || in_forked_child()) return;
  // No call is left to return this.
  if (guarded([&] { return Cache::of(*session).release(); }) != UMA_OK)
    dprintf(STDERR_FILENO, "uma: %s\n", uma_last_error());
  guarded([&] { return leave_pagers(*session); });
}

}  // namespace

void make_pagers(Session& session) {
  session.space().add_pager(UMA_CACHED, std::make_unique<Cache>(session));
  session.space().add_pager(UMA_MANAGED, std::make_unique<managed::ManagedPager>(session));
}

}  // namespace uma::lib
