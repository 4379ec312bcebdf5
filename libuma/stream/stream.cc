#include "libuma/stream/stream.h"

#include <uma/stream.h>

#include "libuma/support/on_unwind.h"

namespace uma::lib {

Stream::Stream(Process& process, const Device& device)
    : process_(process),
      queued_(process.feature<QueuedWork>()),
      queue_(process.port(), {process.port().new_queue_id(false), device.port().device()}),
      agent_(device.port()) {
  const KernelMask mask(kSignalsForTheProgram);  // which the thread inherits, and its kernels'
  thread_ = std::thread([this] { run({}); });
}

Stream::~Stream() {
  const Uninterrupted uninterrupted;
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
  observe_edge(process_.observer(), this, check::kForgets);
}

void Stream::forbid_own_kernel() const {
  if (&process_.queue() == &queue_)
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "a kernel cannot wait for its own stream");
}

void Stream::push(Step step) {
  std::unique_lock lock(mutex_);
  if (steps_.size() >= UMA_MAX_STREAM_DEPTH) forbid_own_kernel();
  while (!changed_.wait_for(lock, kSafePointInterval,
                            [this] { return steps_.size() < UMA_MAX_STREAM_DEPTH; })) {
    lock.unlock();
    safe_point();
    lock.lock();
  }
  signal_edge(process_.observer(), &steps_.emplace_back(std::move(step)));
  changed_.notify_all();
}

void Stream::add(Use use, std::function<uma_status()> work) {
  // The step is destroyed once it has run, or if push() throws.
  const bool uses_memory = use.is_kernel || !use.named.empty();
  const QueuedWork::Id id = uses_memory ? queued_.begin(queue_, std::move(use)) : 0;
  ++unfinished_work_;
  std::shared_ptr<void> counted(nullptr, [this, id](void*) {
    if (id != 0) queued_.finish(id);
    --unfinished_work_;
  });
  const check::Stack origin = process_.observer().caller();
  push([work = std::move(work), counted = std::move(counted), origin](Result& result) {
    const Scoped<const check::Stack*> blame(access_context.origin, &origin);
    if (result.status == UMA_OK) result = Result::of(guarded(work));
  });
}

Mark Stream::mark() {
  const auto arrival = std::make_shared<std::promise<Arrival>>();
  push([this, arrival, key = std::make_shared<char>()](const Result& result) {
    signal_edge(process_.observer(), key.get());
    arrival->set_value({result, Clock::now(), key});
  });
  return arrival->get_future();
}

uma_status Stream::synchronize() {
  forbid_own_kernel();
  const auto taken = std::make_shared<std::promise<Result>>();
  const std::shared_future<Result> failure = taken->get_future();
  push([this, taken](Result& result) {
    signal_edge(process_.observer(), taken.get());
    taken->set_value(std::exchange(result, {}));
  });
  // A wait that is given up must leave the failure for the next.
  OnUnwind put_back([&] {
    const std::lock_guard lock(mutex_);
    steps_.emplace_back([failure](Result& result) {
      if (failure.get().status != UMA_OK) result = failure.get();
    });
    changed_.notify_all();
  });
  await_interruptibly(failure);
  put_back.dismiss();
  observe_edge(process_.observer(), taken.get(), check::kForgets);
  return failure.get().report();
}

void Stream::run(Result result) {
  pthread_setname_np(pthread_self(), "uma-stream");
  // A kernel may end this thread. The unwinding cannot be stopped, so another thread takes over.
  OnUnwind take_over([this] {
    const Uninterrupted uninterrupted;
    std::thread([this] { run({UMA_ERROR_SYSTEM, kThreadEnded}); }).join();
  });
  const QueueScope scope(queue_);
  const ActingAs acting(agent());
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || !steps_.empty(); });
    if (steps_.empty()) {
      signal_edge(process_.observer(), this);
      return take_over.dismiss();
    }
    observe_edge(process_.observer(), &steps_.front(), check::kForgets);
    Step step = std::move(steps_.front());
    steps_.pop_front();
    changed_.notify_all();
    lock.unlock();
    step(result);
    step = nullptr;  // which may free memory
    lock.lock();
  }
}

}  // namespace uma::lib
