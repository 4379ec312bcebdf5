#include "net/loop/loop.h"

#include <deque>
#include <optional>
#include <vector>

#include "base/failure.h"
#include "base/spin_policy.h"
#include "net/loop/platform.h"
#include "net/loop/timer_queue.h"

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
  explicit State(std::unique_ptr<Platform> outside) : platform(std::move(outside)) {}

  // Runs a round, and says whether it found work.
  bool round(std::optional<TimePoint> at = {}) {
    time = at;
    ++rounds;
    size_t work = platform->dispatch(now(), !pollers.empty()) ? 1 : 0;
    work += timers.fire(now()) ? 1 : 0;
    work += run_posted();
    work += run_pollers();
    work += run_deferred();
    return work != 0;
  }

  // Runs rounds until one finds work. A spin starts with a yield, so a busy loop shares its core
  // with the processes that it feeds.
  void advance() {
    if (has_queued_work()) {
      round();
    } else if (!spin_policy.spin([this](TimePoint at) { return round(at); })) {
      time.reset();
      // Arming is wasted on a ring that has work. The sleep will look at the descriptors.
      if (run_pollers() == 0 && arm_all()) sleep();
      round();
    }
  }

  // Says whether there is still nothing to do.
  bool arm_all() {
    arm_pollers([](const Poller::State&) { return true; });
    return pollers.empty() && !has_queued_work();
  }

  void sleep() {
    const TimePoint before = platform->now();
    const TimePoint deadline = timers.first_deadline();
    if (deadline <= before) return;
    platform->sleep(deadline);
    spin_policy.slept(platform->now() - before);
  }

  // For the length of a run.
  auto enter() {
    UMA_ASSERT(!running);
    running = true;
    time.reset();
    const auto leave = [](State* state) { state->running = state->stopping = false; };
    return std::unique_ptr<State, decltype(leave)>(this, leave);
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
    if (!time) time = platform->now();
    return *time;
  }

  std::unique_ptr<Platform> platform;
  TimerQueue timers;
  std::vector<std::shared_ptr<Poller::State>> pollers;
  std::vector<std::shared_ptr<Deferred::State>> deferred;
  size_t next_deferred = 0;
  std::deque<std::function<void()>> posted;
  uint64_t rounds = 0;
  SpinPolicy spin_policy;
  std::optional<TimePoint> time;  // read when a round first asks
  bool running = false;
  bool stopping = false;
};

Loop::Loop() : Loop(make_asio_platform()) {}

Loop::Loop(std::unique_ptr<Platform> platform)
    : state_(std::make_unique<State>(std::move(platform))) {}
Loop::~Loop() { state_->posted.clear(); }

void Loop::run() {
  run_until([] { return false; });
}

bool Loop::run_until(const std::function<bool()>& done, TimePoint deadline) {
  const auto running = state_->enter();
  Timer limit(*this, [this] { stop(); });
  limit.set(deadline);
  while (!done()) {
    if (state_->stopping) return false;
    state_->advance();
  }
  return true;
}

TimePoint Loop::run_until_idle() {
  const auto running = state_->enter();
  while ((state_->round() || !state_->arm_all()) && !state_->stopping) {
  }
  return state_->timers.first_deadline();
}

void Loop::stop() { state_->stopping = true; }

void Loop::stop_on_signals() {
  platform().on_stop_signal([this] { stop(); });
}

TimePoint Loop::now() const { return state_->running ? state_->now() : platform().now(); }

Random& Loop::random() const { return platform().random(); }

Platform& Loop::platform() const { return *state_->platform; }
void Loop::post(std::function<void()> work) { state_->posted.push_back(std::move(work)); }

Timer::Timer(Loop& loop, std::function<void()> on_expiry)
    : state_(std::make_shared<State>(loop, loop.state_->timers, std::move(on_expiry))) {}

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
