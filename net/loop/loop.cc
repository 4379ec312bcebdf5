#include "net/loop/loop.h"

#include <deque>
#include <optional>
#include <vector>

#include "base/failure.h"
#include "net/loop/alarms.h"
#include "net/loop/descriptors.h"
#include "net/loop/spin_policy.h"
#include "net/loop/stop_signals.h"

namespace uma {

// A callback runs with a reference to its state held, so that it may destroy the state's owner.

struct Deferred::State {
  Loop::State& loop;
  std::function<void()> work;
  bool scheduled = false;
};

struct Poller::State {
  Loop::State& loop;
  Handlers handlers;
  TimePoint last_busy;
  uint64_t last_busy_round = 0;
  bool awake = false;
  bool listed = false;
};

struct Loop::State {
  // Runs a round, and says whether it found work.
  bool round(bool block, std::optional<TimePoint> at = {}) {
    time = at;
    ++rounds;
    size_t work = run_io(block);
    work += run_posted();
    work += run_pollers();
    work += run_deferred();
    return work != 0;
  }

  // While all work comes through shared memory, the kernel is asked only now and then.
  size_t run_io(bool block) {
    constexpr Duration kAskEvery = 25us;
    if (!block && !pollers.empty() && now() - last_event > 2 * SpinPolicy::kWindow &&
        now() - last_asked < kAskEvery) {
      return 0;
    }
    const TimePoint before = now();
    const bool any = descriptors.collect(block);
    if (block) {
      time.reset();
      spin_policy.slept(now() - before);
    }
    last_asked = now();
    if (!any) return 0;
    last_event = now();
    descriptors.dispatch();
    if (std::exchange(alarm_rang, false)) {
      // The round's clock may have been read before the deadline.
      time.reset();
      alarms.ring(now());
    }
    return 1;
  }

  // Runs rounds until one finds work. A spin starts with a yield, so a busy loop shares its core
  // with the processes that it feeds.
  void advance() {
    if (has_queued_work()) {
      round(false);
    } else if (!spin_policy.spin([this](TimePoint at) { return round(false, at); })) {
      if (!pollers.empty() && round(false)) return;
      arm_pollers([](const Poller::State&) { return true; });
      round(pollers.empty() && !has_queued_work());
    }
  }

  bool has_queued_work() const { return stopping || !posted.empty() || !deferred.empty(); }

  size_t run_posted() {
    const size_t count = posted.size();
    for (size_t i = 0; i < count; ++i) {
      const auto work = std::move(posted.front());
      posted.pop_front();
      work();
    }
    return count;
  }

  size_t run_pollers() {
    if (pollers.empty()) return 0;
    size_t busy = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may add to the list.
    for (size_t i = 0, count = pollers.size(); i < count; ++i) {
      Poller::State& poller = *pollers[i];
      if (poller.awake && poller.handlers.poll()) {
        poller.last_busy = now();
        poller.last_busy_round = rounds;
        ++busy;
      }
    }
    // One that has been idle for two whole spins.
    arm_pollers([this](const Poller::State& poller) {
      return now() - poller.last_busy > 2 * SpinPolicy::kWindow &&
             rounds - poller.last_busy_round > 2 * uint64_t{SpinPolicy::kYields};
    });
    return busy;
  }

  template <class IsIdle>
  void arm_pollers(const IsIdle& is_idle) {
    for (size_t i = 0; i < pollers.size();) {
      Poller::State& poller = *pollers[i];
      if (poller.awake && is_idle(poller)) {
        poller.awake = false;
        if (!poller.handlers.arm() && pollers[i].use_count() > 1) poller.awake = true;
      }
      if (poller.awake) {
        ++i;
      } else {
        poller.listed = false;
        const auto last_reference = std::exchange(pollers[i], pollers.back());
        pollers.pop_back();
      }
    }
  }

  size_t run_deferred() {
    while (next_deferred < deferred.size()) {
      const auto entry = std::move(deferred[next_deferred++]);
      if (std::exchange(entry->scheduled, false)) entry->work();
    }
    deferred.clear();
    return std::exchange(next_deferred, 0);
  }

  TimePoint now() {
    if (!time) time = Clock::now();
    return *time;
  }

  Descriptors descriptors;
  Alarms alarms;
  bool alarm_rang = false;
  std::shared_ptr<Watch::State> alarm_watch =
      descriptors.add(alarms.fd(), [this] { alarm_rang = true; }, Watch::kLevel);
  std::optional<StopSignals> signals;
  std::vector<std::shared_ptr<Poller::State>> pollers;
  std::vector<std::shared_ptr<Deferred::State>> deferred;
  size_t next_deferred = 0;
  std::deque<std::function<void()>> posted;
  uint64_t rounds = 0;
  TimePoint last_asked;
  TimePoint last_event;
  SpinPolicy spin_policy;
  std::optional<TimePoint> time;  // read when a round first asks
  bool running = false;
  bool stopping = false;
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() { state_->posted.clear(); }

void Loop::run() {
  run_until([] { return false; });
}

bool Loop::run_until(const std::function<bool()>& done, TimePoint deadline) {
  UMA_ASSERT(!state_->running);
  const auto leave = [](State* state) { state->running = state->stopping = false; };
  const std::unique_ptr<State, decltype(leave)> running(state_.get(), leave);
  state_->running = true;
  state_->time.reset();

  Timer limit(*this, [this] { stop(); });
  limit.set(deadline);
  while (!done()) {
    if (state_->stopping) return false;
    state_->advance();
  }
  return true;
}

void Loop::stop() { state_->stopping = true; }

void Loop::stop_on_signals() {
  if (!state_->signals) state_->signals.emplace(*this);
}

TimePoint Loop::now() const { return state_->running ? state_->now() : Clock::now(); }
void Loop::post(std::function<void()> work) { state_->posted.push_back(std::move(work)); }

Timer::Timer(Loop& loop, std::function<void()> on_expiry)
    : state_(std::make_shared<State>(loop, loop.state_->alarms, std::move(on_expiry))) {}

Watch::Watch(Loop& loop, int fd, std::function<void()> on_readable, Trigger trigger)
    : state_(loop.state_->descriptors.add(fd, std::move(on_readable), trigger)) {}

Deferred::Deferred(Loop& loop, std::function<void()> work)
    : state_(std::make_shared<State>(State{*loop.state_, std::move(work)})) {}
Deferred::~Deferred() { state_->scheduled = false; }

void Deferred::schedule() {
  if (!std::exchange(state_->scheduled, true)) state_->loop.deferred.push_back(state_);
}

Poller::Poller(Loop& loop, Handlers handlers)
    : state_(std::make_shared<State>(State{*loop.state_, std::move(handlers)})) {
  wake();
}
Poller::~Poller() { state_->awake = false; }

void Poller::wake() {
  state_->awake = true;
  state_->last_busy = state_->loop.now();
  state_->last_busy_round = state_->loop.rounds;
  if (!std::exchange(state_->listed, true)) state_->loop.pollers.push_back(state_);
}

}  // namespace uma
