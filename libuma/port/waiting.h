// Tells the node what a thread waits for, once it has waited a while. Safe in a signal handler.
#pragma once

#include "libuma/port/port.h"

namespace uma::lib {

// Lasts as long as the wait. Beyond program::kWaitNotes waiting threads, the rest go unreported.
class Waiting {
 public:
  explicit Waiting(Port& port) : port_(port) {}
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();

  // True if the wait has got long enough to be told, or to be told again. The first call starts it.
  bool is_due();
  // For a wait that has been timed elsewhere.
  void set_start(TimePoint since) { since_ = since; }
  // The words that follow "rank 3 waits".
  [[gnu::format(printf, 2, 3)]] void say(const char* format, ...);
  // For an answer to a record whose first word is `subject`.
  void say_of_record(RecordKind kind, uint64_t subject);

 private:
  Port& port_;
  program::WaitNote* note_ = nullptr;
  TimePoint since_{};
  TimePoint due_{};
};

// Call it for each load through a pointer. A thread that keeps reading one value is waiting.
void note_load(Port& port, VirtualAddress address, Bytes loaded);

}  // namespace uma::lib
