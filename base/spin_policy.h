// Polls for a moment before a sleep, for as long as that pays.
#pragma once

#include <sched.h>

#include <algorithm>

#include "base/clock.h"

namespace uma {

// A spin gives up once it has lasted kWindow and yielded kYields times. On idle cores the time
// decides. On cores that are crowded with other pollers the count does: a yield then takes long,
// but that is the others' time, and it costs less than a sleep and a wake-up.
//
// Polling does not pay when work is rare, nor when a yield hands the core to a process that keeps
// it for a time slice. After such misses, a growing number of waits go straight to sleep.
class SpinPolicy {
 public:
  static constexpr Duration kWindow = 150us;
  static constexpr int kYields = 32;

  // Yields and asks `ready(now)` in turns, and returns its last answer: false if it did not spin.
  template <class Ready>
  bool spin(const Ready& ready) {
    return spin(ready, Clock::now, sched_yield);
  }

  template <class Ready, class Now, class Yield>
  bool spin(const Ready& ready, const Now& read_clock, const Yield& yield) {
    if (waits_to_skip_ > 0) {
      --waits_to_skip_;
      return false;
    }
    const TimePoint start = read_clock();
    TimePoint last = start;
    for (int yields = 1;; ++yields) {
      yield();
      const TimePoint now = read_clock();
      const bool found = ready(now);
      if (lost_the_core(now - last)) {
        miss(kMaxScore / 2 + kMissCost, 8);
      } else if (found) {
        hit();
      } else if (now - start >= kWindow && yields >= kYields) {
        miss(kMissCost, 2);
      } else {
        last = now;
        continue;
      }
      return found;
    }
  }

  // How long a wait lasted that went to sleep.
  void slept(Duration length) {
    usual_sleep_ = std::max(usual_sleep_ - usual_sleep_ / 8, std::min(length, kTimeSlice));
  }

 private:
  static constexpr Duration kTimeSlice = 1ms;
  static constexpr int kMaxScore = 64;
  static constexpr int kMissCost = 4;
  static constexpr int kMaxPenalty = 1024;

  // A pass over many pollers can take as long as a time slice. It is no loss if sleeps have been
  // about as long. That excuse wears off, so sleeping is tried again now and then.
  bool lost_the_core(Duration yield) {
    if (yield <= kTimeSlice) return false;
    usual_sleep_ -= usual_sleep_ / 64;
    return yield > 3 * usual_sleep_;
  }

  void hit() {
    score_ = std::min(score_ + 1, kMaxScore);
    if (score_ == kMaxScore) penalty_ = std::max(penalty_ / 2, 1);
  }

  void miss(int cost, int growth) {
    score_ -= cost;
    if (score_ > 0) return;
    score_ = 0;
    penalty_ = std::min(penalty_ * growth, kMaxPenalty);
    waits_to_skip_ = penalty_;
  }

  Duration usual_sleep_{};
  int score_ = 0;
  int penalty_ = 1;
  int waits_to_skip_ = 0;
};

}  // namespace uma
