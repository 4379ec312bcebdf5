// How libuma's layers, and the libraries on top of it, take part in the schedule of `--shake`.
//
// Each thread that calls it is an agent, and has a priority. It is not installed: both sides come
// from one build.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace uma::check {

// Names a file, which may be missing at first, that a job's processes on one host share.
inline constexpr const char* kBoardVariable = "UMA_SHAKE_BOARD";

// Every call is about the calling thread, keeps errno, and is safe in a signal handler.
class Scheduler {
 public:
  // It has done something that others may see. It is held until those above it cannot go on.
  virtual void step() = 0;
  // The same hold, after a wait or between two looks, where it has done nothing new.
  virtual void resume() = 0;
  // It is held until all others cannot go on, whatever their priority.
  virtual void give_way() = 0;

  // What it has looked at since its last call here has not ended its wait.
  virtual void look_failed() = 0;
  // The same, and then a sleep that ends early if a held agent needs it to look again.
  virtual void nap(Duration longest) = 0;
  // It cannot go on until a thread of its process wakes that key, or until its own next call.
  virtual void sleep(uint64_t key) = 0;
  virtual void wake(uint64_t key) = 0;
  // Around a call that may wait for other ranks in a way that shows no looks. They nest, and
  // nothing holds the thread between them.
  virtual void begin_blocking() = 0;
  virtual void end_blocking(bool resumes) = 0;
  // Whether its sleep is for an answer that comes whatever other agents do.
  virtual void set_asking(bool is_asking) = 0;

  // Between these, it orders its own writes, and is held only where it calls. One kernel runs at a
  // time, from such a call to its next. The first gives the kernel's seed.
  virtual uint64_t begin_kernel() = 0;
  virtual void end_kernel() = 0;

  // For how long any of the job's agents have been held so far. Timeouts leave that out.
  virtual Duration held() const = 0;

 protected:
  ~Scheduler() = default;
};

// Lasts as long as a blocking call. `scheduler` may be null.
class Blocking {
 public:
  explicit Blocking(Scheduler* scheduler) : scheduler_(scheduler) {
    if (scheduler_ != nullptr) scheduler_->begin_blocking();
  }
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;
  ~Blocking() {
    if (scheduler_ != nullptr) scheduler_->end_blocking(true);
  }

 private:
  Scheduler* scheduler_;
};

// Times a wait, less what holds have added to it. `scheduler` may be null.
class Stopwatch {
 public:
  explicit Stopwatch(const Scheduler* scheduler) : scheduler_(scheduler), start_(read()) {}

  Duration elapsed() const { return std::max(read() - start_, Duration::zero()); }

 private:
  TimePoint read() const {
    return scheduler_ != nullptr ? Clock::now() - scheduler_->held() : Clock::now();
  }

  const Scheduler* scheduler_;
  TimePoint start_;
};

}  // namespace uma::check

// Null unless this process has called uma_init under --shake.
extern "C" [[gnu::visibility("default")]] uma::check::Scheduler* uma_scheduler();
