// What the _nbi routines have started and nothing has completed, under --check and --shake.
//
// Without those the routines finish at once, and programs come to rely on it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "protocol/check/recorder.h"

namespace uma::shmem {

// Whether `uma run` checks or shakes this process.
bool is_watched();
// All PEs agree on this, even if the recording has been cut short.
bool is_checked();

// Work that is done in order beside the PE's threads. The checker sees it as a stream of its own.
class Unfinished {
 public:
  // What the work does with its local buffer, which the program must leave alone until then.
  struct Buffer {
    const void* start;
    size_t bytes;
    check::Kind use;
  };

  Unfinished();
  ~Unfinished();

  // Under --shake it is done by hurry(), or else a while later.
  void start(Buffer buffer, std::function<void()> work);
  void hurry();
  // Does the work and then `last`, as part of it. What the caller does next comes after both.
  void finish(const std::function<void()>& last);

 private:
  struct Held {
    Buffer buffer;
    std::function<void()> work;
    check::Stack origin;
  };

  void run(const Held& held);
  void run_held();
  void keep_time();

  const bool delays_;
  check::Agent agent_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Held> held_;
  bool has_started_ = false;
  bool is_stopping_ = false;
  std::thread timer_;
};

}  // namespace uma::shmem
