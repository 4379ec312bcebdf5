#include "libuma/device/queued_work.h"

#include <algorithm>

#include "libuma/device/progress.h"
#include "libuma/port/edges.h"
#include "libuma/port/waiting.h"
#include "libuma/support/interruptions.h"

namespace uma::lib {
namespace {

// For a kernel that does not name the memory, if the caller can defer.
constexpr Duration kKernelGrace = 100ms;
// For one that does, or if the caller cannot.
constexpr Duration kKernelPatience = 5s;
constexpr Duration kLastWhile = 1s;
constexpr Duration kProgressInterval = 5ms;

bool names(const Use& use, std::span<const Span> memory) {
  // A kernel may have been given the end of an array.
  const uint64_t slack = use.is_kernel ? 1 : 0;
  return std::ranges::any_of(use.named, [&](const Span& named) {
    return std::ranges::any_of(memory, [&](const Span& part) {
      return named.base - part.base < part.bytes + slack || part.base - named.base < named.bytes;
    });
  });
}

// Empty for no limit.
std::optional<Duration> limit_for(bool is_kernel, bool named, bool defers) {
  if (named && (!is_kernel || !defers)) return std::nullopt;
  return !named && defers ? kKernelGrace : kKernelPatience;
}

}  // namespace

QueuedWork::Id QueuedWork::begin(const Queue& queue, Use use) {
  const std::lock_guard lock(mutex_);
  work_.emplace(++last_id_, Work{&queue, std::move(use)});
  return last_id_;
}

void QueuedWork::finish(Id work) {
  signal_edge(process_.observer(), this, 0);
  std::unique_lock lock(mutex_);
  work_.erase(work);
  finished_.notify_all();
  run_deferred(lock, false);
}

void QueuedWork::watch(InFlight& requests) {
  const std::lock_guard lock(requests_mutex_);
  requests_.insert(&requests);
}

void QueuedWork::unwatch(InFlight& requests) {
  const std::lock_guard lock(requests_mutex_);
  requests_.erase(&requests);
}

void QueuedWork::land_requests() {
  const std::lock_guard lock(requests_mutex_);
  for (InFlight* requests : requests_) requests->land();
  observe_edge(process_.observer(), this);
}

// Stops at the first that is unfinished, from the back. Returns whether there is one.
bool QueuedWork::keep_unfinished(std::vector<Id>& work) const {
  while (!work.empty() && !work_.contains(work.back())) work.pop_back();
  return !work.empty();
}

std::vector<QueuedWork::Id> QueuedWork::await(std::span<const Span> memory, Then then) {
  const Queue& own = process_.queue();
  const bool defers = then == Then::kDefer;
  const TimePoint start = Clock::now();
  std::vector<std::pair<Id, TimePoint>> deadlines;
  std::unique_lock lock(mutex_);
  for (auto& [id, work] : work_) {
    const bool named = names(work.use, memory);
    if (!named && (!work.use.is_kernel || work.queue == &own)) continue;
    std::optional<Duration> limit = limit_for(work.use.is_kernel, named, defers);
    // The caller is a kernel, which that work may be waiting for.
    if (!own.is_host_thread()) limit = defers || work.queue == &own ? Duration{} : kKernelPatience;
    work.names_freed_memory = work.names_freed_memory || named;
    work.awaited_since = std::min(work.awaited_since, start);
    deadlines.emplace_back(id, limit ? work.awaited_since + *limit : kNever);
  }
  std::vector<Id> left;
  Waiting waiting(process_.port());
  for (const auto& [id, deadline] : deadlines) {
    while (work_.contains(id) && Clock::now() < deadline) {
      finished_.wait_for(lock, kProgressInterval);
      lock.unlock();
      safe_point();
      make_progress();
      if (waiting.is_due())
        waiting.say("for a stream's work on the memory at %p", memory.front().base.pointer());
      lock.lock();
    }
    left.push_back(id);
  }
  keep_unfinished(left);
  lock.unlock();
  land_requests();
  return left;
}

bool QueuedWork::defer(std::vector<Id> work, std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  if (!keep_unfinished(work)) return false;
  signal_edge(process_.observer(), this, 0);
  deferred_.push_back({std::move(work), std::move(job)});
  return true;
}

void QueuedWork::run_deferred(std::unique_lock<std::mutex>& lock, bool forces) {
  // Work that names the memory surely uses it, so nothing frees it under that.
  const auto is_certain = [this](Id id) {
    const auto work = work_.find(id);
    return work != work_.end() && work->second.names_freed_memory;
  };
  std::list<Deferred> due;
  for (auto next = deferred_.begin(); next != deferred_.end();) {
    const auto one = next++;
    if (!keep_unfinished(one->work) || (forces && std::ranges::none_of(one->work, is_certain)))
      due.splice(due.end(), deferred_, one);
  }
  if (due.empty()) return;
  const Uninterrupted uninterrupted;
  ++running_jobs_;
  lock.unlock();
  land_requests();
  for (const Deferred& one : due) one.job();
  lock.lock();
  --running_jobs_;
  finished_.notify_all();
}

bool QueuedWork::hurry() {
  std::unique_lock lock(mutex_);
  if (deferred_.empty() && running_jobs_ == 0) return false;
  finished_.wait_for(lock, kLastWhile, [this] { return deferred_.empty(); });
  run_deferred(lock, true);
  finished_.wait(lock, [this] { return running_jobs_ == 0; });
  return true;
}

void QueuedWork::hold(VirtualAddress pointer, Span memory) {
  const std::lock_guard lock(mutex_);
  references_.emplace(pointer, memory);
}

std::optional<Span> QueuedWork::held(VirtualAddress pointer) {
  const std::lock_guard lock(mutex_);
  const auto found = references_.find(pointer);
  return found != references_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Span> QueuedWork::let_go(VirtualAddress pointer) {
  const std::lock_guard lock(mutex_);
  const auto reference = references_.extract(pointer);
  if (reference.empty() || references_.contains(pointer)) return std::nullopt;
  return reference.mapped();
}

void await_work_on(Process& process, Span memory) {
  process.feature<QueuedWork>().await({&memory, 1}, QueuedWork::Then::kGoOn);
  process.queue().drain();
}

}  // namespace uma::lib
