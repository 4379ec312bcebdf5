// Logs accesses for `uma run --check`. Safe in a signal handler.
#pragma once

#include <functional>

#include "libuma/src/inspect/inspect.h"
#include "libuma/src/memory/transfer.h"
#include "libuma/src/trap/hidden.h"

namespace uma::lib::inspect {

// Where libuma itself reaches a local() place.
inline void* memory_of(const Place& place) {
  return (place.address + (place.foreign ? 0 : hidden_offset)).pointer();
}

// Whether the caller must go through one of the functions below. Each logs, and calls its namesake.
inline bool logs() { return checks() && !context.is_logged; }

[[gnu::cold]] uma_status transfer(Session& session, void* destination, const void* source,
                                  size_t bytes, Completion completion);
[[gnu::cold]] uma_status fill(Session& session, void* destination, unsigned char value,
                              size_t bytes, Completion completion);
[[gnu::cold]] uma_status atomic(Session& session, VirtualAddress address, AtomicOp op, size_t bytes,
                                const void* operand, const void* expected, void* old);

// After synchronizing, a thread must log even a read that is the same as its last.
void forget_last_read(check::Kind reason);

// For other calls that logs() is true for. It lasts as long as the access, whose writes it logs
// first and reads last.
class Logged {
 public:
  explicit Logged(Session& session) : session_(session) {}

  // Each does nothing for ordinary memory.
  void write(const void* address, size_t bytes, Completion completion, check::Event event = {});
  void read(const void* address, size_t bytes, Completion completion, check::Event event = {});
  // Returns `status`.
  uma_status refuse_unless_ok(uma_status status, const void* address, size_t bytes);

 private:
  void log_pieces(const void* address, size_t bytes, Completion completion, check::Event event);

  Session& session_;
  const Scoped<bool> nested_{context.is_logged, true};
};

// Logs `run`, which is a put and then the posted update of a word.
[[gnu::cold]] uma_status put_slowly(Session& session, void* destination, const void* source,
                                    size_t bytes, const uint64_t* word,
                                    const std::function<uma_status()>& run);
template <class Run>
uma_status put(Session& session, void* destination, const void* source, size_t bytes,
               const uint64_t* word, Run run) {
  return logs() ? put_slowly(session, destination, source, bytes, word, run) : run();
}

}  // namespace uma::lib::inspect
