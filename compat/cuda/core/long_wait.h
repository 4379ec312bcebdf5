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
  // `what` follows "rank 3 waits". It fails once the process's own node is gone.
  uma_status say(const std::string& what) {
    const TimePoint now = Clock::now();
    due_ = now + kInterval;
    return uma_wait_note_set(&note_, to_seconds(now - start_), what.c_str());
  }

 private:
  uma_wait_note* note_ = nullptr;
  TimePoint start_ = Clock::now();
  TimePoint due_ = start_ + kInterval;
};

}  // namespace uma::cuda::api
