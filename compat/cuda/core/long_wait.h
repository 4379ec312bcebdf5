// Tells `uma status --waits` of a wait that goes on.
#pragma once

#include <uma/interop.h>

#include <string>

#include "base/clock.h"

namespace uma::cuda::api {

class LongWait {
 public:
  // How often a waiter should look up from its sleep.
  static constexpr Duration kInterval = 250ms;

  LongWait() = default;
  LongWait(const LongWait&) = delete;
  LongWait& operator=(const LongWait&) = delete;
  ~LongWait() { uma_wait_note_end(note_); }

  bool is_due() const { return Clock::now() >= due_; }
  // `what` follows "rank 3 waits".
  void say(const std::string& what) {
    const TimePoint now = Clock::now();
    uma_wait_note_set(&note_, std::chrono::duration<double>(now - start_).count(), what.c_str());
    due_ = now + kInterval;
  }

 private:
  uma_wait_note* note_ = nullptr;
  TimePoint start_ = Clock::now();
  TimePoint due_ = start_ + kInterval;
};

}  // namespace uma::cuda::api
