#include "net/loop/timer_queue.h"

#include <utility>
#include <vector>

namespace uma {

TimePoint TimerQueue::first_deadline() {
  while (!entries_.empty()) {
    Timer::State& timer = *entries_.begin()->second;
    if (timer.deadline == timer.queued_for) return timer.deadline;
    timer.dequeue();
    timer.enqueue();
  }
  return kNever;
}

bool TimerQueue::fire(TimePoint now) {
  if (entries_.empty() || entries_.begin()->first > now || first_deadline() > now) return false;
  // Timers that the callbacks set wait for the next round, however early they are.
  std::vector<std::weak_ptr<Timer::State>> due;
  for (auto entry = entries_.begin(); entry != entries_.end() && entry->first <= now; ++entry) {
    due.push_back(entry->second->weak_from_this());
  }
  for (const auto& weak : due) {
    const auto timer = weak.lock();
    if (!timer || timer->deadline != timer->queued_for || timer->deadline > now) continue;
    timer->dequeue();
    timer->deadline = kNever;
    timer->on_expiry();
  }
  return true;
}

void Timer::State::enqueue() {
  if (deadline >= queued_for) return;
  dequeue();
  queued_for = deadline;
  entry = queue.entries_.emplace(deadline, this);
}

void Timer::State::dequeue() {
  if (std::exchange(queued_for, kNever) != kNever) queue.entries_.erase(entry);
}

Timer::~Timer() { state_->dequeue(); }

void Timer::set(TimePoint deadline) {
  state_->deadline = deadline;
  state_->enqueue();
}

void Timer::set_after(Duration delay) {
  const TimePoint now = state_->loop.now();
  set(delay >= kNever - now ? kNever : now + delay);
}

TimePoint Timer::deadline() const { return state_->deadline; }

}  // namespace uma
