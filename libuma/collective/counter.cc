// The C calls for counters that live in a switch.
#include <uma/access.h>
#include <uma/collective.h>

#include <cmath>

#include "libuma/device/fences.h"
#include "libuma/device/process.h"
#include "libuma/device/progress.h"
#include "libuma/port/waiting.h"
#include "protocol/collective/records.h"

namespace uma::lib {
namespace {

using collective::Action;
using collective::CounterName;
using collective::CounterRecord;

// Long enough to cost nothing. A watch that is given up keeps its slot for the rest of this time.
constexpr double kLongestWatchSeconds = 10;
constexpr Duration kPollInterval = 10ms;

// Ties a counter to its cluster, and catches bytes that are no counter.
uint64_t seal(const Process& process, CounterName name) {
  uint64_t hash = collective::mix(name.plane, name.id);
  for (const uint8_t byte : process.fabric().cluster) hash = collective::mix(hash, byte);
  return hash;
}

void nap_making_progress() {
  for (Duration slept{}; slept < kPollInterval; slept += 2ms) {
    make_progress();
    std::this_thread::sleep_for(2ms);
  }
}

// A watch that sleeps in the node holds a ticket. If there is none to spare, it polls instead.
uma_status ask_node(Queue& queue, CounterRecord record, uint64_t& value) {
  Ticket ticket = record.timeout_ns != 0 ? queue.lasting_ticket() : Ticket();
  if (!ticket) {
    if (std::exchange(record.timeout_ns, 0) != 0) nap_making_progress();
    ticket = queue.take_ticket();
  }
  queue.submit(ticket, collective::kCounter, {bytes_of(record)});
  for (Waiting waiting(queue.port());
       record.timeout_ns != 0 && !wait_making_progress(ticket, 100ms);) {
    if (waiting.is_due()) waiting.say("for a switch counter to reach %zu", record.argument);
  }
  return ticket.finish(writable_bytes_of(value));
}

uma_status use_counter(const uma_switch_counter* counter, CounterRecord record, uint64_t* answer) {
  return with_process([&](Process& process) {
    if (counter == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the counter is null");
    record.counter = {counter->opaque[0], counter->opaque[1]};
    if (counter->opaque[2] != seal(process, record.counter)) {
      return fail(UMA_ERROR_INVALID_HANDLE, "that is no switch counter of this fabric");
    }
    const check::Blocking blocking(process.observer().scheduler());
    uint64_t value = 0;
    const uint64_t key = counter->opaque[2];
    if (record.action == Action::kAddToCounter) process.observer().note(check::Kind::kSignal, key);
    UMA_TRY(ask_node(process.queue(), record, value));
    process.observer().note(check::Kind::kObserve, key);
    if (answer != nullptr) *answer = value;
    return UMA_OK;
  });
}

}  // namespace
}  // namespace uma::lib

using namespace uma;
using namespace uma::lib;

uma_status uma_switch_counter_create(uma_switch_counter* counter) {
  return with_process([&](Process& process) {
    if (counter == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the counter is null");
    const CounterRecord record{.action = Action::kCreateCounter};
    CounterName name{};
    UMA_TRY(
        process.queue().call(collective::kCounter, {bytes_of(record)}, writable_bytes_of(name)));
    *counter = {{name.plane, name.id, seal(process, name)}};
    return UMA_OK;
  });
}

uma_status uma_switch_counter_destroy(const uma_switch_counter* counter) {
  return use_counter(counter, {.action = Action::kDestroyCounter}, nullptr);
}

uma_status uma_switch_counter_add(const uma_switch_counter* counter, uint64_t value,
                                  uint64_t* old) {
  UMA_TRY(with_process(release));
  return use_counter(counter, {.argument = value, .action = Action::kAddToCounter}, old);
}

uma_status uma_switch_counter_read(const uma_switch_counter* counter, uint64_t* value) {
  if (value == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the place for the value is null");
  return use_counter(counter, {.action = Action::kWatchCounter}, value);
}

uma_status uma_switch_counter_wait(const uma_switch_counter* counter, uint64_t value,
                                   double timeout_seconds) {
  if (std::isnan(timeout_seconds)) return fail(UMA_ERROR_INVALID_ARGUMENT, "the timeout is NaN");
  const check::Stopwatch stopwatch(uma_scheduler());
  while (true) {
    const double left = timeout_seconds < 0 ? kLongestWatchSeconds
                                            : timeout_seconds - to_seconds(stopwatch.elapsed());
    const auto watch_ns = static_cast<uint64_t>(std::clamp(left, 0.0, kLongestWatchSeconds) * 1e9);
    uint64_t seen = 0;
    UMA_TRY(use_counter(counter, {{}, value, watch_ns, Action::kWatchCounter}, &seen));
    if (seen >= value) {
      return uma_fence_acquire();
    }
    if (left <= 0) {
      return fail(UMA_ERROR_TIMEOUT, "the switch counter has not reached %zu in %g s", value,
                  timeout_seconds);
    }
  }
}
