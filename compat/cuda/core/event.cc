#include "compat/cuda/core/event.h"

#include <uma/access.h>
#include <uma/pools.h>

#include "compat/cuda/core/capture.h"
#include "compat/cuda/core/memory.h"
#include "compat/cuda/core/process_mark.h"
#include "compat/cuda/core/words.h"

namespace uma::cuda::api {
namespace {

// The counters of an interprocess event are the runtime's own, and would order too much. The
// checker gets one key for each of this many records instead, among the places of their page.
constexpr uint64_t kRecordKeys = 1024;

}  // namespace

class Event::Record : public Work {
 public:
  Record(ContextPointer where, std::shared_ptr<Event> event)
      : Work(std::move(where), cudaGraphNodeTypeEventRecord, event->counters_ != nullptr),
        event_(std::move(event)) {}

  void queued(Task& task) override {
    task.stamp = event_->stamp_ = std::make_shared<Stamp>();
    event_->capture_ = nullptr;
    if (!has_body) return;
    const LoggedAs logged(LoggedAs::Nothing{});
    check_access(uma_store_release_u64(&event_->counters_->recorder, own_process_mark()));
    check_access(uma_fetch_add_u64(&event_->counters_->recorded, 1, &task.token));
  }
  void run(uint64_t token) override { check_access(complete(token)); }
  // Other processes must neither wait for ever, nor take the work before it as done.
  void skip(uint64_t token) override {
    {
      const LoggedAs logged(LoggedAs::Nothing{});
      uma_compare_swap_u64(&event_->counters_->first_skipped, 0, token + 1, nullptr);
    }
    complete(token);
  }
  std::string what() const override { return "the record of an event"; }

 private:
  uma_status complete(uint64_t token) const {
    const uma_status status = uma_fence_release();
    signal_key(event_->key_of_record(token + 1), check::Space::kFabric);
    const LoggedAs logged(LoggedAs::Nothing{});
    return status != UMA_OK ? status
                            : uma_fetch_max_u64(&event_->counters_->completed, token + 1, nullptr);
  }

  std::shared_ptr<Event> event_;
};

class Event::Wait : public Work {
 public:
  Wait(ContextPointer where, std::shared_ptr<Event> event)
      : Work(std::move(where), cudaGraphNodeTypeWaitEvent, event->counters_ != nullptr),
        event_(std::move(event)) {}

  void queued(Task& task) override {
    if (event_->stamp_) task.after.push_back(event_->stamp_->marker);
    if (has_body) task.token = event_->count_records();
  }
  void run(uint64_t token) override { event_->await_records(token, *context); }

 private:
  std::shared_ptr<Event> event_;
};

Event::Event(ContextPointer where, unsigned event_flags, const uma_handle* shared)
    : Object(where->id), context(std::move(where)), flags(event_flags) {
  require_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess);
  if ((flags & cudaEventInterprocess) == 0) return;
  require((flags & cudaEventDisableTiming) != 0, "an interprocess event cannot have timing");
  void* memory = nullptr;
  if (shared == nullptr) {
    check(uma_alloc(uma_host_device(), sizeof(Counters), UMA_DIRECT, &memory));
  } else {
    const uma_pointer_info info = import_from_this_node(*shared);
    memory = info.base;
    if (info.device != uma_host_device()) {
      uma_free(memory);
      fail(cudaErrorInvalidResourceHandle, "the handle is not an event's");
    }
  }
  counters_ = static_cast<Counters*>(memory);
}

Event::~Event() {
  if (counters_ != nullptr) uma_free(counters_);
}

WorkPointer Event::make_record(ContextPointer where) {
  return std::make_shared<Record>(std::move(where), shared_from_this());
}

WorkPointer Event::make_wait(ContextPointer where) {
  return std::make_shared<Wait>(std::move(where), shared_from_this());
}

void Event::record(Stream& stream, bool is_external) {
  if (stream.context != context) {
    fail(cudaErrorInvalidResourceHandle, "the event is of device %d, and %s is of another context",
         context->device.ordinal, stream.queue->name().c_str());
  }
  std::unique_lock lock(order_mutex());
  if (stream.capture && !is_external) {
    check_unspoiled(*stream.capture);
    capture_ = stream.capture;
    frontier_ = stream.frontier;
    return;
  }
  const Marker pushed = submit_locked(stream, make_record(stream.context));
  lock.unlock();
  WorkQueue::wait_for_room(pushed);
}

void Event::hold_back(Stream& stream, bool is_external) {
  std::unique_lock lock(order_mutex());
  if (!is_external && capture_ && !capture_->members.empty())
    return join_capture(stream, capture_, frontier_);
  if (!is_external && stream.capture) {
    if (!stamp_) return;
    spoil(*stream.capture, cudaErrorStreamCaptureIsolation,
          "the event was recorded outside the capture; pass cudaEventWaitExternal");
  }
  const Marker pushed = submit_locked(stream, make_wait(stream.context));
  lock.unlock();
  WorkQueue::wait_for_room(pushed);
}

std::shared_ptr<const Stamp> Event::latest() {
  const std::lock_guard lock(order_mutex());
  if (!capture_) return stamp_;
  const char* why = "the event was last recorded in a capture";
  if (capture_->members.empty()) throw Error(cudaErrorInvalidValue, why);
  spoil(*capture_, cudaErrorCapturedEvent, why);
}

uint64_t Event::key_of_record(uint64_t count) const {
  check::Location location;
  if (checker() != nullptr) checker()->locate(counters_, location);
  return location.place + count % kRecordKeys;
}

uint64_t Event::count_records() const {
  const LoggedAs logged(LoggedAs::Nothing{});
  uint64_t count = 0;
  check_access(uma_load_acquire_u64(&counters_->recorded, &count));
  return count;
}

// Does what a recorder that was killed could not.
void Event::skip_if_abandoned(uint64_t count) const {
  uint64_t recorder = 0;
  check_access(uma_load_acquire_u64(&counters_->recorder, &recorder));
  if (!has_process_ended(recorder)) return;
  uint64_t completed = 0;
  check_access(uma_load_acquire_u64(&counters_->completed, &completed));
  if (completed >= count) return;
  check_access(uma_compare_swap_u64(&counters_->first_skipped, 0, completed + 1, nullptr));
  check_access(uma_fetch_max_u64(&counters_->completed, count, nullptr));
}

void Event::check_not_skipped(uint64_t count) const {
  uint64_t skipped = 0;
  check_access(uma_load_acquire_u64(&counters_->first_skipped, &skipped));
  if (skipped == 0 || skipped > count) return;
  context->check_healthy();
  throw Error(
      cudaErrorLaunchFailure,
      "the process that recorded the interprocess event failed or exited before its work was done",
      Error::kAlwaysPrinted);
}

void Event::await_records(uint64_t count, const Context& waiter) const {
  {
    const LoggedAs logged(LoggedAs::Nothing{});
    await_word({&counters_->completed, 8, CU_STREAM_WAIT_VALUE_GEQ, count}, waiter,
               "for record " + std::to_string(count) + " of an interprocess event",
               [&] { skip_if_abandoned(count); });
    check_not_skipped(count);
  }
  observe_key(key_of_record(count), check::Space::kFabric);
}

bool Event::are_records_done(uint64_t count) const {
  const LoggedAs logged(LoggedAs::Nothing{});
  uint64_t completed = 0;
  check_access(uma_load_acquire_u64(&counters_->completed, &completed));
  completed >= count ? check_not_skipped(count) : skip_if_abandoned(count);
  return completed >= count;
}

bool Event::is_done() {
  const std::shared_ptr<const Stamp> stamp = latest();
  bool done = !stamp || stamp->marker.poll();
  if (done && counters_ != nullptr) {
    const uint64_t recorded = count_records();
    done = are_records_done(recorded);
    if (done) observe_key(key_of_record(recorded), check::Space::kFabric);
  }
  context->check_healthy();
  return done;
}

void Event::synchronize() {
  forbid_waiting_in_host_function();
  if (const std::shared_ptr<const Stamp> stamp = latest()) stamp->marker.wait();
  if (counters_ != nullptr) await_records(count_records(), *context);
  context->check_healthy();
}

std::optional<TimePoint> Event::time() {
  const std::shared_ptr<const Stamp> stamp = latest();
  if ((flags & cudaEventDisableTiming) != 0)
    fail(cudaErrorInvalidResourceHandle, "the event was made with cudaEventDisableTiming");
  if (!stamp) fail(cudaErrorInvalidResourceHandle, "the event has never been recorded");
  if (!stamp->marker.poll()) return {};
  context->check_healthy();
  return stamp->time;
}

uma_handle Event::share() const {
  if (counters_ == nullptr)
    fail(cudaErrorInvalidResourceHandle, "the event was made without cudaEventInterprocess");
  uma_handle shared{};
  check(uma_export(counters_, &shared));
  return shared;
}

}  // namespace uma::cuda::api
