// The C calls for counters that live in a switch.
#include <uma/access.h>

#include <cmath>

#include "libuma/src/inspect/inspect.h"
#include "libuma/src/port/waiting.h"
#include "libuma/src/progress.h"
#include "libuma/src/session.h"
#include "protocol/collective/records.h"

namespace uma::lib {
namespace {

using collective::Action;
using collective::CounterName;
using collective::CounterRecord;

// Long enough to cost nothing, and short enough for any clock.
constexpr double kLongestWatchSeconds = 3600;
constexpr Duration kPollInterval = 10ms;

// Ties a counter to its cluster, and catches bytes that are no counter.
uint64_t seal(const Session& session, CounterName name) {
  uint64_t hash = collective::mix(name.plane, name.id);
  for (const uint8_t byte : session.fabric().cluster) hash = collective::mix(hash, byte);
  return hash;
}

void nap_making_progress() {
  for (Duration slept{}; slept < kPollInterval; slept += 2ms) {
    make_progress();
    std::this_thread::sleep_for(2ms);
  }
}

// A watch that sleeps in the node holds a slot. Once half are held it polls instead, so that the
// threads which would raise the counter still find one.
uma_status ask_node(Port& port, CounterRecord record, uint64_t& value) {
  Call call = record.timeout_ns != 0 ? Call::spare(port) : Call();
  if (!call) {
    if (std::exchange(record.timeout_ns, 0) != 0) nap_making_progress();
    call = Call(port);
  }
  UMA_TRY(call.send(collective::kCounter, {bytes_of(record)}));
  for (Waiting waiting(port); record.timeout_ns != 0 && !wait_making_progress(call, 100ms);) {
    if (waiting.is_due()) waiting.say("for a switch counter to reach %zu", record.argument);
  }
  return call.finish(writable_bytes_of(value));
}

uma_status call(const uma_switch_counter* counter, CounterRecord record, uint64_t* answer) {
  return with_session([&](Session& session) {
    if (counter == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the counter is null");
    record.counter = {counter->opaque[0], counter->opaque[1]};
    if (counter->opaque[2] != seal(session, record.counter)) {
      return fail(UMA_ERROR_INVALID_HANDLE, "that is no switch counter of this fabric");
    }
    uint64_t value = 0;
    const uint64_t key = counter->opaque[2];
    if (record.action == Action::kAddToCounter) inspect::note(check::Kind::kSignal, key);
    UMA_TRY(ask_node(session.port(), record, value));
    inspect::note(check::Kind::kObserve, key);
    if (answer != nullptr) *answer = value;
    return UMA_OK;
  });
}

}  // namespace
}  // namespace uma::lib

using namespace uma;
using namespace uma::lib;

uma_status uma_switch_counter_create(uma_switch_counter* counter) {
  return with_session([&](Session& session) {
    if (counter == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the counter is null");
    const CounterRecord record{.action = Action::kCreateCounter};
    CounterName name{};
    UMA_TRY(session.port().call(collective::kCounter, {bytes_of(record)}, writable_bytes_of(name)));
    *counter = {{name.plane, name.id, seal(session, name)}};
    return UMA_OK;
  });
}

uma_status uma_switch_counter_destroy(const uma_switch_counter* counter) {
  return call(counter, {.action = Action::kDestroyCounter}, nullptr);
}

uma_status uma_switch_counter_add(const uma_switch_counter* counter, uint64_t value,
                                  uint64_t* old) {
  UMA_TRY(uma_fence_release());
  return call(counter, {.argument = value, .action = Action::kAddToCounter}, old);
}

uma_status uma_switch_counter_read(const uma_switch_counter* counter, uint64_t* value) {
  if (value == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the place for the value is null");
  return call(counter, {.action = Action::kWatchCounter}, value);
}

uma_status uma_switch_counter_wait(const uma_switch_counter* counter, uint64_t value,
                                   double timeout_seconds) {
  if (std::isnan(timeout_seconds)) return fail(UMA_ERROR_INVALID_ARGUMENT, "the timeout is NaN");
  const TimePoint start = Clock::now();
  while (true) {
    const double left = timeout_seconds < 0 ? kLongestWatchSeconds
                                            : timeout_seconds - to_seconds(Clock::now() - start);
    const auto watch_ns = static_cast<uint64_t>(std::clamp(left, 0.0, kLongestWatchSeconds) * 1e9);
    uint64_t seen = 0;
    UMA_TRY(call(counter, {{}, value, watch_ns, Action::kWatchCounter}, &seen));
    if (seen >= value) return uma_fence_acquire();
    if (left <= 0) {
      return fail(UMA_ERROR_TIMEOUT, "the switch counter has not reached %zu in %g s", value,
                  timeout_seconds);
    }
  }
}
