// Tells the node what a thread waits for, once it has waited a while. Safe in a signal handler.
#pragma once

#include "libuma/port/port.h"

namespace uma::lib {

// Lasts as long as the wait. Beyond 64 waiting threads, the rest go unreported.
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
  bool has_started() const { return since_ != TimePoint{}; }
  // The words that follow "rank 3 waits".
  [[gnu::format(printf, 2, 3)]] void say(const char* format, ...);
  // For an answer to a record whose first word is `subject`.
  void say_of_record(RecordKind kind, uint64_t subject);

 private:
  // For a record whose answer may need the manager. `what` is empty if the manager explains it.
  void say_of_set_up(const char* what, const char* unnamed_call = "a set-up call");
  void post(const char* what, const char* set_up_call);

  Port& port_;
  program::WaitNote* note_ = nullptr;
  TimePoint since_{};
  TimePoint due_{};
};

// How long a lapsing note lasts.
inline constexpr Duration kNoteLifetime = 1s;

// For a wait on a word, whose end nobody sees. It replaces an earlier note on the same word.
// `instruction` is the program's that waits, or 0.
void post_lapsing_note(Port& port, VirtualAddress word, TimePoint since, const char* what,
                       VirtualAddress instruction);
void drop_lapsing_note(Port& port, VirtualAddress word);

}  // namespace uma::lib
