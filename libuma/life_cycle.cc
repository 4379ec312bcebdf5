// uma_init, uma_finalize, exit and fork: where the library's layers are put together.
#include <pthread.h>
#include <uma/fabric.h>
#include <uma/order.h>
#include <uma/recovery.h>

#include <cstdio>

#include "libuma/device/fences.h"
#include "libuma/inspect/inspector.h"
#include "libuma/pagers/cache.h"
#include "libuma/pagers/managed.h"
#include "libuma/stream/stream.h"
#include "libuma/support/last_thread.h"
#include "libuma/trap/handler.h"
#include "libuma/window/window.h"

using namespace uma;
using namespace uma::lib;

namespace {

// What outlasts one Process.
constinit struct {
  Lock lock;
  unsigned depth = 0;
  uint32_t incarnations = 0;
  pid_t owner = 0;  // the child of a vfork shares this memory
} attachments;

// The Process is leaked: its thread does not exist here, and its locks may be held.
void leave_in_child() {
  new (&attachments.lock) Lock;
  attachments.depth = 0;
  if (Process* process = Process::current()) process->abandon();
  Process::set_current(nullptr);
  Queue::forget_lent();
}

Process* exiting_process() {
  return getpid() == attachments.owner && !in_forked_child() ? Process::current() : nullptr;
}

void stop_observing() {
  if (Process* process = exiting_process()) process->observer().stop();
}

// A program need not call uma_finalize.
[[gnu::destructor]] void leave_at_exit() {
  Process* process = exiting_process();
  if (process == nullptr) return;
  const SignalsDeferred deferred;
  const Uninterrupted uninterrupted;
  process->port().segment().is_leaving = 1;
  // No call is left to return this.
  if (guarded([&] { return Cache::of(*process).release(); }) != UMA_OK)
    dprintf(STDERR_FILENO, "uma: %s\n", uma_last_error());
  guarded([&] { return leave_pagers(*process); });
  process->observer().stop();
}

std::unique_ptr<Process> make_process() {
  install_fault_handler();  // first, so that no handler jumps out of what follows
  const inspect::Settings settings = inspect::read_settings();
  Attachment attachment = attach(attachments.incarnations);
  ++attachments.incarnations;
  auto process = std::make_unique<Process>(std::move(attachment), settings.checks());
  process->port().set_observer(inspect::make_inspector(*process, settings));
  process->space().add_pager(UMA_CACHED, std::make_unique<Cache>(*process));
  process->space().add_pager(UMA_MANAGED, std::make_unique<managed::ManagedPager>(*process));
  process->start_service();
  exit_with_last_thread();
  inspect::share_tally(*process);
  return process;
}

}  // namespace

uma_status uma_init() {
  return in_call([] {
    const Uninterrupted uninterrupted;
    [[maybe_unused]] static const bool registered =
        pthread_atfork(nullptr, nullptr, leave_in_child) == 0 &&
        std::at_quick_exit(stop_observing) == 0;
    const std::lock_guard lock(attachments.lock);
    if (attachments.depth == 0) {
      Process::set_current(make_process().release());
      attachments.owner = getpid();
    }
    ++attachments.depth;
    return UMA_OK;
  });
}

uma_status uma_finalize() {
  return in_call([] {
    const std::lock_guard lock(attachments.lock);
    Process* process = Process::current();
    if (process == nullptr) return fail_without_process();
    if (attachments.depth == 1) {
      // The program's own code must end before anything that it may call.
      uma_set_fabric_callback(nullptr, nullptr);
      finish_streams(*process);
    }
    const Uninterrupted uninterrupted;
    if (--attachments.depth != 0) return UMA_OK;
    const std::unique_ptr<Process> owned(process);
    const uma_status status = process->finish();
    Process::set_current(nullptr);
    return status;
  });
}

void uma_order_exit() { stop_observing(); }
