// How the libraries on top of libuma add to the recording of `uma run --check`.
//
// It is not installed: both sides come from one build.
#pragma once

#include <span>
#include <string_view>

#include "protocol/check/event.h"

namespace uma::check {

// The fields of an Event that say who acts.
struct Agent {
  Actor actor = Actor::kThread;  // which is the calling thread, whatever the rest says
  uint32_t number = 0;
  uint32_t block = 0;
  uint32_t device = 0;

  bool operator==(const Agent&) const = default;
};

// What libuma logs of one thread's calls and traps. Whoever changes it puts it back.
struct Role {
  Agent agent;
  const Stack* origin =
      nullptr;               // of the call that gave this work, for when no frame is the program's
  unsigned flags = 0;        // added to its accesses; kUndefined is added to its allocations
  bool is_unlogged = false;  // its accesses, fences and edges, which the caller may log itself
};

// Where a pointer leads.
struct Location {
  Space space = Space::kHost;
  uint64_t place = 0;
  uint64_t group = 0;      // for kMulticast
  uint64_t bytes = 0;      // from here on, for which the rest holds
  void* native = nullptr;  // reaches the same bytes with no trap, if they are on this node
};

// Any thread may call it. After uma_finalize, it logs nothing.
class Recorder {
 public:
  // The calling thread's.
  virtual Role& role() = 0;
  // The program's frames that led here, or else the role's origin.
  virtual Stack caller() = 0;

  // A kStream with the lowest free number. `device` is a GPU's number, or -1.
  virtual Agent begin_stream(int device) = 0;
  virtual void end_stream(const Agent& stream) = 0;

  // As the role's agent. Unless it has a stack or only synchronizes, it gets caller().
  virtual void log(Event event) = 0;
  // Sets each one's process, and nothing else. Others' events may come between them.
  virtual void append(std::span<Event> events) = 0;
  // A new number each time.
  virtual uint64_t add_label(std::string_view name, std::string_view file, uint32_t line) = 0;

  // False for an address of the fabric that leads nowhere.
  virtual bool locate(const void* pointer, Location& location) = 0;

  // A lock, a thread's end or the like, which `object` names. Neither logs what would be no news.
  virtual void hand_over(const void* object, const void* caller) = 0;
  virtual void take_over(const void* object, const void* caller) = 0;
  // Whether UMA's own libraries have made the call that returns there. Their locks order nothing.
  virtual bool is_called_by_runtime(const void* caller) = 0;

  // From now on, writes to this range have kInWindow. 0 bytes end that.
  virtual void set_mpi_window(const void* start, size_t bytes) = 0;
  // Whether plain stores to those are all that the process's next release would publish.
  virtual bool has_unreleased_window_stores() = 0;

 protected:
  ~Recorder() = default;
};

// For kSignal and kObserve in Space::kHost. Addresses are used again, so such keys do not pile up.
inline uint64_t key_of(const void* object) { return reinterpret_cast<uintptr_t>(object); }

}  // namespace uma::check

// Null unless this process is between uma_init and uma_finalize under --check.
extern "C" [[gnu::visibility("default")]] uma::check::Recorder* uma_recorder();
