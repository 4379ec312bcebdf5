// Where the rest of libuma meets `uma run --check` and `--shake`. With both off, each hook is one
// branch. All but start() and stop() may run in a signal handler.
#pragma once

#include <uma/status.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "protocol/check/event.h"

namespace uma::program {
struct Extent;
}

namespace uma::lib {
class Session;
}

namespace uma::lib::inspect {

enum Mode : uint8_t { kChecking = 1, kShaking = 2 };

// Changed only while the process has no session.
inline constinit uint8_t modes = 0;

inline bool checks() { return __builtin_expect((modes & kChecking) != 0, 0); }
inline bool shakes() { return __builtin_expect((modes & kShaking) != 0, 0); }

// Reads the environment, before the session is made. Throws a Failure.
void configure();
void start(Session& session);
// Before the session ends. What it does from then on is neither held nor logged.
void stop();

// Gives a variable a value for as long as it lives.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

// What this thread's next events are to say of themselves.
struct Context {
  uint64_t instruction = 0;              // that has trapped
  const check::Stack* origin = nullptr;  // of the call that gave a stream this work
  unsigned flags = 0;
  bool is_logged = false;  // what it does now is part of an access that is in the log
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Context context;

// Adds flags to the accesses that this thread makes while it lives.
class Flagged : Scoped<unsigned> {
 public:
  explicit Flagged(check::Flag flag) : Scoped(context.flags, context.flags | flag) {}
};

// Who has called libuma.
check::Stack here();

// ---- Synchronization: each call logs, stalls, or both. ----

[[gnu::cold]] void note_slowly(check::Kind kind, uint64_t address, uint64_t bytes);
inline void note(check::Kind kind, uint64_t address = 0, uint64_t bytes = 0) {
  if (modes != 0) [[unlikely]] {
    note_slowly(kind, address, bytes);
  }
}

[[gnu::cold]] void note_slowly(check::Kind kind, const program::Extent& extent);
inline void note(check::Kind kind, const program::Extent& extent) {
  if (checks()) note_slowly(kind, extent);
}

// For callers that have asked checks(). It fills in the process and the stack.
[[gnu::cold]] void log(check::Event event);

}  // namespace uma::lib::inspect
