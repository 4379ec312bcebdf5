// A loop's timers, in the order of their deadlines. It reads no clock and makes no system call.
#pragma once

#include <map>

#include "net/loop/loop.h"

namespace uma {

class TimerQueue {
 public:
  // kNever if no timer is pending.
  TimePoint first_deadline();
  // Fires those that are due, and says whether any was.
  bool fire(TimePoint now);

 private:
  friend struct Timer::State;
  using Entries = std::multimap<TimePoint, Timer::State*>;

  Entries entries_;
};

// Links postpone their timers with every packet. So an entry only ever moves earlier, and one that
// is too early is put right when it comes to the front.
struct Timer::State : std::enable_shared_from_this<State> {
  State(Loop& owner, TimerQueue& timers, std::function<void()> callback)
      : loop(owner), queue(timers), on_expiry(std::move(callback)) {}

  void enqueue();
  void dequeue();

  Loop& loop;
  TimerQueue& queue;
  std::function<void()> on_expiry;
  TimePoint deadline = kNever;
  TimePoint queued_for = kNever;
  TimerQueue::Entries::iterator entry;  // unless that is kNever
};

}  // namespace uma
