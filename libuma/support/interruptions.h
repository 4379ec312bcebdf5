// When the program's signal handlers, their jumps and pthread_cancel may interrupt libuma.
//
// Inside a call, trap/relay.cc holds signals back. Their handlers run when the call ends, or at a
// safe point in a long wait. If one jumps out from there, the jump is put aside, an exception
// unwinds libuma's frames, and the jump goes on from the outermost. A cancellation unwinds
// likewise. So whatever is owned across a safe point must be released by a destructor.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>

#include "base/arch/emulator/probe.h"
#include "base/arch/page.h"
#include "libuma/support/error.h"
#include "libuma/support/jumps.h"

namespace uma::lib {

// Where this thread is. Only it and its signal handlers use this.
struct Calls {
  // Added to the depth where no handler may run at all.
  static constexpr unsigned kClosed = 1U << 16;

  unsigned depth = 0;
  uint16_t handlers_run = 0;     // it wraps round
  bool needs_attention = false;  // before the program's own code runs again
  bool is_abandoning = false;    // the call is being unwound from a safe point
  const char* name = nullptr;    // of the function that made the outermost frame, if it gave one
  Jump jump;                     // that has been put aside
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Calls calls;

// Set by the relay, to what delivers the signals that it has held back from this thread.
inline constinit std::atomic<void (*)()> deliver_held_signals{nullptr};

// Holds the program's handlers back while it lives, with no system call. The outermost runs them,
// and they may leave its constructor and destructor in any way.
class SignalsDeferred {
 public:
  explicit SignalsDeferred(const char* name = nullptr) {
    if (++calls.depth == 1) calls.name = name;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (calls.needs_attention) [[unlikely]]
      attend_on_entry();
  }
  SignalsDeferred(const SignalsDeferred&) = delete;
  SignalsDeferred& operator=(const SignalsDeferred&) = delete;
  ~SignalsDeferred() noexcept(false) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    --calls.depth;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (calls.needs_attention) [[unlikely]]
      attend_on_exit();
  }

 private:
  static void attend_on_entry();
  static void attend_on_exit();
};

// Inside a call: there are no safe points and no cancellation points while it lives.
class Uninterrupted {
 public:
  Uninterrupted() {
    calls.depth += Calls::kClosed;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() {
    pthread_setcancelstate(cancel_state_, nullptr);
    calls.depth -= Calls::kClosed;
  }

 private:
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

// What a safe point throws.
struct Jumping {};

// The frame of a C call: guarded(), with signals deferred.
template <class Body>
uma_status in_call(Body&& body, const char* name = __builtin_FUNCTION()) {
  const SignalsDeferred deferred(name);
  try {
    return guarded(body);
  } catch (const Jumping&) {
    if (calls.depth > 1) throw;
    return UMA_ERROR_NOT_READY;  // which nobody sees, since the jump goes on
  }
}

// For a wait that can be given up: runs the handlers that are due, and is a cancellation point.
void safe_point();

// For one that cannot: a handler's jump takes effect at the next safe point, or after the call.
void run_due_handlers();

[[gnu::cold]] void fault_at_safe_point(const void* byte, bool writing);

// Touches each page of the program's ordinary memory before a copy takes locks for it, so that a
// bad pointer faults where the program's handler may jump out.
inline void touch_pages(const void* start, size_t bytes, bool writing) {
  const uintptr_t end = reinterpret_cast<uintptr_t>(start) + bytes;
  for (auto at = reinterpret_cast<uintptr_t>(start); at < end; at = (at | (kPageBytes - 1)) + 1) {
    const void* byte = reinterpret_cast<const void*>(at);
    if (!(writing ? arch::probe_write(byte) : arch::probe_read(byte))) [[unlikely]]
      fault_at_safe_point(byte, writing);
  }
}

}  // namespace uma::lib
