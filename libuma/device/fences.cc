#include "libuma/device/fences.h"

#include "libuma/device/process.h"
#include "libuma/vm/pager.h"

namespace uma::lib {
namespace {

// A failure does not stop the rest. The last is returned, since its sentence is the one recorded.
void note(uma_status& failure, uma_status status) {
  if (status != UMA_OK) failure = status;
}

}  // namespace

uma_status release(Process& process) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  uma_status status = UMA_OK;
  for (const auto& pager : process.space().pagers()) {
    if (pager != nullptr) note(status, pager->release());
  }
  note(status, process.queue().quiet());
  process.observer().note(
      {.kind = check::Kind::kRelease, .flags = access_context.flags & check::kAtomic});
  return status;
}

uma_status fence(Process& process) {
  process.observer().note(check::Kind::kFence);
  return process.queue().fence();
}

uma_status quiet(Process& process) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const uma_status status = process.queue().quiet();
  process.observer().note(check::Kind::kQuiet);
  return status;
}

void acquire(Process& process) {
  std::atomic_thread_fence(std::memory_order_acquire);
  for (const auto& pager : process.space().pagers()) {
    if (pager != nullptr) pager->acquire();
  }
  process.observer().note(
      {.kind = check::Kind::kAcquire, .flags = access_context.flags & check::kAtomic});
}

uma_status leave_pagers(Process& process) {
  uma_status status = UMA_OK;
  for (const auto& pager : process.space().pagers()) {
    if (pager == nullptr) continue;
    note(status, pager->leave());
    note(status, pager->release());
  }
  return status;
}

}  // namespace uma::lib
