#include "net/loop/alarms.h"

#include <sys/timerfd.h>

#include <vector>

#include "base/failure.h"

namespace uma {

Alarms::Alarms() : timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  if (!timer_) throw_errno("cannot create a timer");
}

void Alarms::arm(TimePoint at) {
  armed_for_ = at;
  // A time of zero disarms it.
  const Duration time = at == kNever ? 0ns : std::max<Duration>(at.time_since_epoch(), 1ns);
  const itimerspec setting{.it_value = {time / 1s, time % 1s / 1ns}};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void Alarms::ring(TimePoint now) {
  // Alarms that the callbacks set wait for the next round, however early they are.
  std::vector<std::weak_ptr<Timer::State>> due;
  for (auto entry = queue_.begin(); entry != queue_.end() && entry->first <= now; ++entry) {
    due.push_back(entry->second->weak_from_this());
  }
  for (const auto& weak : due) {
    if (const auto timer = weak.lock()) timer->ring();
  }
  arm(queue_.empty() ? kNever : queue_.begin()->first);
}

void Timer::State::set_alarm() {
  if (deadline >= alarm_at) return;
  clear_alarm();
  alarm_at = deadline;
  alarm = alarms.queue_.emplace(deadline, this);
  if (deadline < alarms.armed_for_) alarms.arm(deadline);
}

void Timer::State::clear_alarm() {
  if (std::exchange(alarm_at, kNever) != kNever) alarms.queue_.erase(alarm);
}

void Timer::State::ring() {
  const bool postponed = deadline > alarm_at;
  clear_alarm();
  if (postponed) return set_alarm();
  deadline = kNever;
  on_expiry();
}

Timer::~Timer() { state_->clear_alarm(); }

void Timer::set(TimePoint deadline) {
  state_->deadline = deadline;
  state_->set_alarm();
}

void Timer::set_after(Duration delay) {
  const TimePoint now = state_->loop.now();
  set(delay >= kNever - now ? kNever : now + delay);
}

TimePoint Timer::deadline() const { return state_->deadline; }

}  // namespace uma
