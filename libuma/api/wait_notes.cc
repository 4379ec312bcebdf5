// The calls by which another runtime tells what it waits for.
#include <uma/interop.h>

#include <map>

#include "libuma/device/process.h"
#include "libuma/port/waiting.h"
#include "libuma/support/arguments.h"

namespace uma::lib {
namespace {

// A uma_wait_note is a number that is never used again, so one that outlives uma_finalize names
// nothing.
class WaitNotes : public Feature {
 public:
  explicit WaitNotes(Process& process) : port_(process.port()) {}

  void set(uma_wait_note*& note, TimePoint since, const char* what) {
    const std::lock_guard lock(mutex_);
    if (!notes_.contains(note)) {
      note = notes_.size() < kMaxNotes ? new_note() : nullptr;
      if (note == nullptr) return;
    }
    Waiting& waiting = notes_.try_emplace(note, port_).first->second;
    waiting.set_start(since);
    waiting.say("%s", what);
  }

  void end(uma_wait_note* note) {
    const std::lock_guard lock(mutex_);
    notes_.erase(note);
  }

 private:
  // The rest are for libuma's own waits.
  static constexpr size_t kMaxNotes = (program::kWaitNotes - program::kLapsingNotes) / 2;

  static uma_wait_note* new_note() { return std::bit_cast<uma_wait_note*>(++last_number_); }

  static inline constinit std::atomic<uintptr_t> last_number_{0};

  Port& port_;
  std::mutex mutex_;
  std::map<uma_wait_note*, Waiting> notes_;
};

}  // namespace
}  // namespace uma::lib

using namespace uma;
using namespace uma::lib;

uma_status uma_wait_note_set(uma_wait_note** note, double seconds, const char* what) {
  return with_process([&](Process& process) {
    require_pointer(note, "note");
    require_pointer(what, "what");
    if (!(seconds >= 0)) return fail(UMA_ERROR_INVALID_ARGUMENT, "no wait lasts %g s", seconds);
    const TimePoint now = Clock::now();
    // The clock's start means that there is no wait.
    const Duration longest = now.time_since_epoch() - 1ms;
    const Duration lasted = seconds < to_seconds(longest) ? from_seconds(seconds) : longest;
    process.feature<WaitNotes>().set(*note, now - lasted, what);
    // Without its node, nothing can come to end the wait.
    return process.port().check();
  });
}

void uma_wait_note_end(uma_wait_note* note) {
  if (note == nullptr || Process::current() == nullptr) return;
  with_process([&](Process& process) {
    process.feature<WaitNotes>().end(note);
    return UMA_OK;
  });
}
