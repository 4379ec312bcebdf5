#include "libuma/src/memory/fences.h"

#include "libuma/src/inspect/inspect.h"
#include "libuma/src/memory/pager.h"
#include "libuma/src/session.h"

namespace uma::lib {
namespace {

// A failure does not stop the rest. The last is returned, since its sentence is the one recorded.
void note(uma_status& failure, uma_status status) {
  if (status != UMA_OK) failure = status;
}

}  // namespace

uma_status release(Session& session) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  uma_status status = UMA_OK;
  for (const auto& pager : session.space().pagers()) {
    if (pager != nullptr) note(status, pager->release());
  }
  note(status, session.port().quiet());
  inspect::note(check::Kind::kRelease);
  return status;
}

void acquire(Session& session) {
  std::atomic_thread_fence(std::memory_order_acquire);
  for (const auto& pager : session.space().pagers()) {
    if (pager != nullptr) pager->acquire();
  }
  inspect::note(check::Kind::kAcquire);
}

uma_status leave_pagers(Session& session) {
  uma_status status = UMA_OK;
  for (const auto& pager : session.space().pagers()) {
    if (pager == nullptr) continue;
    note(status, pager->leave());
    note(status, pager->release());
  }
  return status;
}

}  // namespace uma::lib
