#include "libuma/device/progress.h"

#include <algorithm>
#include <shared_mutex>

#include "libuma/device/process.h"

namespace uma::lib {
namespace {

// The answer ends a nap at once, so these only set how often the callbacks run.
constexpr Duration kShortestNap = 50us;
constexpr Duration kLongestProgressNap = 1ms;
constexpr Duration kTellingInterval = 250ms;

constinit thread_local bool in_callback = false;

class Callbacks : public Feature {
 public:
  explicit Callbacks(Process& /*process*/) {}

  bool due() const { return any_.load(std::memory_order_relaxed) && !in_callback; }

  void run() {
    if (!due()) return;
    const Uninterrupted uninterrupted;  // the callbacks' frames cannot be unwound
    const std::shared_lock lock(mutex_);
    in_callback = true;
    for (const auto& [callback, argument] : entries_) callback(argument);
    in_callback = false;
  }

  uma_status change(uma_progress_callback callback, void* argument, bool add) {
    if (callback == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the callback is null");
    if (in_callback) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "a progress callback cannot add or remove one");
    }
    const std::unique_lock lock(mutex_);
    const auto entry = std::ranges::find(entries_, std::pair(callback, argument));
    if (add) {
      entries_.emplace_back(callback, argument);
    } else if (entry != entries_.end()) {
      entries_.erase(entry);
    } else {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "no such progress callback was added");
    }
    any_ = !entries_.empty();
    return UMA_OK;
  }

 private:
  std::shared_mutex mutex_;
  std::vector<std::pair<uma_progress_callback, void*>> entries_;
  std::atomic<bool> any_{false};
};

Callbacks& callbacks() { return Process::current()->feature<Callbacks>(); }

}  // namespace

uma_status change_progress_callback(uma_progress_callback callback, void* argument, bool add) {
  return callbacks().change(callback, argument, add);
}

void make_progress() {
  safe_point();
  callbacks().run();
}

bool wait_making_progress(Ticket& ticket, Duration limit) {
  Callbacks& all = callbacks();
  if (!all.due()) return ticket.wait_interruptibly(limit);
  const TimePoint start = Clock::now();
  for (Duration waited{};
       !ticket.wait_interruptibly(std::clamp(waited / 8, kShortestNap, kLongestProgressNap));) {
    all.run();
    waited = Clock::now() - start;
    if (waited >= limit) return false;
  }
  return true;
}

bool wait_and_tell(Ticket& ticket, Duration limit, Waiting& waiting) {
  for (Duration left = limit; left > Duration::zero(); left -= kTellingInterval) {
    const Duration part = std::min(left, kTellingInterval);
    if (wait_making_progress(ticket, part)) return true;
    if (!waiting.has_started()) waiting.set_start(Clock::now() - part);
    waiting.say_of_record(ticket.kind(), ticket.subject());
  }
  return false;
}

}  // namespace uma::lib
