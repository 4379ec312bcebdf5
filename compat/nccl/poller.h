// Paces a loop that polls for other ranks, and shows the wait in `uma status --waits`.
#pragma once

#include <uma/interop.h>

#include <algorithm>
#include <string>
#include <thread>

#include "base/clock.h"
#include "protocol/check/scheduler.h"

namespace uma::nccl {

class Poller {
 public:
  static constexpr Duration kBetweenQuestions = 100ms;

  Poller() = default;
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { uma_wait_note_end(note_); }

  // True now and then, when it is time to ask whether the wait can still end.
  bool pause() {
    if (auto* scheduler = uma_scheduler()) scheduler->look_failed();
    const Duration so_far = waited();
    if (so_far < kEager) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(so_far / 8, kLongestNap));
    }
    if (so_far < next_question_) return false;
    next_question_ = so_far + kBetweenQuestions;
    return true;
  }

  // `what` follows "rank 3 waits".
  void say(const std::string& what) {
    uma_wait_note_set(&note_, to_seconds(waited()), what.c_str());
  }

  void restart() {
    start_ = Clock::now();
    next_question_ = kBetweenQuestions;
    uma_wait_note_end(note_);
    note_ = nullptr;
  }

 private:
  static constexpr Duration kEager = 200us;
  static constexpr Duration kLongestNap = 2ms;

  Duration waited() const { return Clock::now() - start_; }

  TimePoint start_ = Clock::now();
  Duration next_question_ = kBetweenQuestions;
  uma_wait_note* note_ = nullptr;
};

}  // namespace uma::nccl
