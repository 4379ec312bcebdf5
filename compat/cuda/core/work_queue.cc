#include "compat/cuda/core/work_queue.h"

#include <pthread.h>

#include <csignal>
#include <thread>

#include "base/futex.h"
#include "base/spin_policy.h"
#include "compat/cuda/core/long_wait.h"
#include "compat/cuda/core/shaking.h"

namespace uma::cuda::api {
namespace {

constinit thread_local bool is_queue_thread = false;
constinit thread_local SpinPolicy marker_spin;
constinit thread_local SpinPolicy idle_spin;

class EmptyWork : public Work {
 public:
  EmptyWork(ContextPointer where, std::shared_ptr<const void> held, cudaGraphNodeType node_type)
      : Work(std::move(where), node_type, false), held_(std::move(held)) {}

 private:
  std::shared_ptr<const void> held_;
};

void execute(const Task& task) {
  Work& work = *task.work;
  if (work.context->stopping) return work.skip(task.token);
  try {
    if (uma_device() != work.context->device.number)
      check(uma_set_device(work.context->device.number));
    work.run(task.token);
  } catch (const Error& error) {
    work.context->poison(error.code, error.what());
  } catch (const std::exception& exception) {
    work.context->poison(cudaErrorLaunchFailure, work.what() + " failed: " + exception.what());
  }
}

}  // namespace

void start_thread(std::function<void()> body) {
  // The program's signals go to the program's threads.
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&blocked, fault);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
      &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
  std::thread([run = std::move(body)] {
    // libuma knows this name, and does not let such a thread keep the process alive.
    pthread_setname_np(pthread_self(), "uma-stream");
    run();
  }).detach();
}

std::mutex& order_mutex() {
  static constinit std::mutex mutex;
  return mutex;
}

void forbid_waiting_in_host_function() {
  if (is_queue_thread) fail(cudaErrorNotPermitted, "a host function may not wait for a GPU");
}

WorkPointer make_empty_work(ContextPointer context, std::shared_ptr<const void> held,
                            cudaGraphNodeType type) {
  return std::make_shared<EmptyWork>(std::move(context), std::move(held), type);
}

bool Marker::is_reached() const { return !queue || queue->done_ >= count; }

bool Marker::poll() const {
  if (!is_reached()) return false;
  if (keys) observe_key(check::key_of(&keys->done));
  return true;
}

void Marker::wait(const char* waiter, const std::atomic<bool>* give_up) const {
  const ShakenWait shaken(queue.get(), count, is_reached());
  if (poll() || marker_spin.spin([&](TimePoint) { return poll(); })) return;
  if (waiter == nullptr) waiter = this_call().name;
  const TimePoint start = Clock::now();
  LongWait note;
  while (!poll() && (give_up == nullptr || !*give_up)) {
    if (note.is_due()) note.say(text("in %s for %s", waiter, queue->describe().c_str()));
    queue->sleep_until_done(count, LongWait::kInterval);
  }
  marker_spin.slept(Clock::now() - start);
}

void Marker::wait_until(TimePoint deadline) const {
  for (TimePoint now = Clock::now(); !poll() && now < deadline; now = Clock::now())
    queue->sleep_until_done(count, deadline - now);
}

Marker WorkQueue::push(Task task) {
  const std::lock_guard lock(mutex_);
  const bool has_body = task.work->has_body;
  if (has_body) have_thread();  // first, so that a token is never taken in vain
  task.work->queued(task);
  // The checker needs every edge, also those from work that happens to be done.
  const bool is_checked = checker() != nullptr;
  std::erase_if(task.after, [&](const Marker& marker) {
    return marker.queue.get() == this || (!is_checked && marker.is_reached());
  });
  if (!is_checked && !has_body && task.after.empty() && done_ == pushed_) {
    if (task.stamp) task.stamp->time = Clock::now();
    return tail();
  }
  have_thread();
  if (is_checked) {
    last_keys_ = task.keys = std::make_shared<TaskKeys>();
    signal_key(check::key_of(&task.keys->queued));
  }
  if (task.stamp) task.stamp->marker = {shared_from_this(), pushed_ + 1, task.keys};
  tasks_.push_back(std::move(task));
  ++pushed_;
  wake_shaken(this, 0);
  ++arrivals_;
  if (std::exchange(is_asleep_, false)) futex_wake(arrivals_);
  return tail();
}

void WorkQueue::have_thread() {
  if (!has_thread_)
    start_shaken(start_thread, this, [self = shared_from_this()] { self->serve(); });
  has_thread_ = true;
}

void WorkQueue::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  ++arrivals_;
  if (is_asleep_) futex_wake(arrivals_);
}

void WorkQueue::wait_for_room(const Marker& pushed) {
  step_shaken();
  if (pushed.count <= kMaxDepth || is_queue_thread) return;
  if (!Marker{pushed.queue, pushed.count - kMaxDepth}.is_reached())
    Marker{pushed.queue, pushed.count - kMaxDepth + kMaxDepth / 8}.wait();
}

bool WorkQueue::take(Task& task) {
  std::unique_lock lock(mutex_);
  for (bool may_spin = true; tasks_.empty(); may_spin = false) {
    if (is_closed_) {
      has_thread_ = false;
      return false;
    }
    const uint32_t seen = arrivals_;
    is_asleep_ = !may_spin;
    sleep_shaken(this, 0);
    lock.unlock();
    if (may_spin) {
      idle_spin.spin([&](TimePoint) { return arrivals_ != seen; });
    } else {
      const TimePoint start = Clock::now();
      futex_wait(arrivals_, seen, 1h);
      idle_spin.slept(Clock::now() - start);
    }
    lock.lock();
  }
  task = std::move(tasks_.front());
  tasks_.pop_front();
  current_ = task.work.get();
  return true;
}

void WorkQueue::perform(Task& task) {
  const check::Stack origin = task.work->origin;
  const LoggedAs logged(agent_.role_on(task.work->context->device, origin));
  const std::shared_ptr<const TaskKeys> keys = std::move(task.keys);
  if (keys) observe_key(check::key_of(&keys->queued), check::Space::kHost, check::kForgets);
  for (const Marker& marker : task.after) marker.wait(name_.c_str(), &task.work->context->stopping);
  step_shaken();
  if (task.work->has_body) execute(task);
  if (task.stamp) task.stamp->time = Clock::now();
  {
    const std::lock_guard lock(mutex_);
    current_ = nullptr;
  }
  task = {};  // what it held is released before anyone sees it done
  if (keys) signal_key(check::key_of(&keys->done));
}

void WorkQueue::serve() {
  is_queue_thread = true;
  for (Task task; take(task);) {
    perform(task);
    const uint64_t done = ++done_;
    wake_shaken(this, done);
    if (done >= wake_at_) {
      wake_at_ = UINT64_MAX;
      ++wake_ups_;
      futex_wake(wake_ups_);
    }
  }
}

void WorkQueue::sleep_until_done(uint64_t count, Duration limit) {
  const uint32_t seen = wake_ups_;
  for (uint64_t least = wake_at_; count < least && !wake_at_.compare_exchange_weak(least, count);) {
  }
  if (done_ < count) futex_wait(wake_ups_, seen, limit);
}

std::string WorkQueue::describe() {
  const std::lock_guard lock(mutex_);
  return current_ != nullptr ? name_ + ", which is at " + current_->what() : name_;
}

}  // namespace uma::cuda::api
