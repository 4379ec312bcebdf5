// A loop's timers, behind one timerfd.
#pragma once

#include <map>

#include "base/fd.h"
#include "net/loop/loop.h"

namespace uma {

class Alarms {
 public:
  using Queue = std::multimap<TimePoint, Timer::State*>;

  Alarms();

  // Readable from the first alarm until ring() has returned.
  int fd() const { return timer_.get(); }
  void ring(TimePoint now);

 private:
  friend struct Timer::State;

  void arm(TimePoint at);

  Fd timer_;
  TimePoint armed_for_ = kNever;
  Queue queue_;
};

// A timer's alarm only ever moves earlier. One that rings too soon is set again.
struct Timer::State : std::enable_shared_from_this<State> {
  State(Loop& owner, Alarms& queue, std::function<void()> callback)
      : loop(owner), alarms(queue), on_expiry(std::move(callback)) {}

  void set_alarm();
  void clear_alarm();
  void ring();

  Loop& loop;
  Alarms& alarms;
  std::function<void()> on_expiry;
  TimePoint deadline = kNever;
  TimePoint alarm_at = kNever;
  Alarms::Queue::iterator alarm;  // unless that is kNever
};

}  // namespace uma
