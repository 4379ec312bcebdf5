// The calls of <uma/order.h>. Any thread makes them at any time, so they use only the log and
// the scheduler.
#include <uma/order.h>

#include "libuma/inspect/accesses.h"
#include "libuma/inspect/log.h"

using namespace uma;
using namespace uma::lib;

void uma_order_before(uint64_t key) {
  if (inspect::is_logging()) inspect::log_event({.kind = check::Kind::kSignal, .address = key});
}

void uma_order_after(uint64_t key) {
  if (inspect::is_logging()) inspect::log_event({.kind = check::Kind::kObserve, .address = key});
}

unsigned uma_order_call_begin(int sends) {
  if (check::Scheduler* scheduler = uma_scheduler()) scheduler->begin_blocking();
  if (!inspect::is_logging()) return access_context.flags;
  if (sends != 0) inspect::signal_outside();
  return std::exchange(access_context.flags, access_context.flags | check::kOutside);
}

void uma_order_call_end(unsigned begun, int received) {
  access_context.flags = begun;
  if (check::Scheduler* scheduler = uma_scheduler()) scheduler->end_blocking(received != 0);
  if (received == 0 || !inspect::is_logging()) return;
  inspect::forget_last_read(check::Kind::kObserve);
  inspect::observe_outside();
}
