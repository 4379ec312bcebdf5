// The one place where checking, shaking and counting see what a process asks of the fabric.
//
// Every hook may run in a signal handler. This class's own do nothing.
#pragma once

#include <uma/status.h>

#include "base/atomic_op.h"
#include "base/clock.h"
#include "libuma/port/origin.h"
#include "libuma/support/function_ref.h"
#include "libuma/support/scoped.h"
#include "protocol/check/recorder.h"
#include "protocol/check/scheduler.h"

namespace uma::profile {
struct Tally;
}

namespace uma::lib {

// When a write counts as done.
enum class Delivery {
  kByMode,  // as the destination's mode says
  kWait,
  kPost,
};

// One access as the program asked for it, before it is cut into records.
struct MemoryAccess {
  enum Kind { kCopy, kFill, kAtomic, kPostedAtomic, kSignalledPut };

  Kind kind;
  void* destination;
  size_t bytes;
  Delivery delivery;
  const void* source = nullptr;    // of a copy or a put
  const uint64_t* word = nullptr;  // that a signalled put updates
  // Of an atomic or a signalled put.
  AtomicOp op = AtomicOp::kSwap;
  const void* operand = nullptr;
  const void* old = nullptr;  // where an atomic leaves what it has found
};

// What a wait asks of its word, if its caller will not learn the value.
struct Predicate {
  check::Operation operation = check::Operation::kSet;  // for none
  uint64_t bound = 0;

  bool operator==(const Predicate&) const = default;
};

// What this thread's next accesses are to say of themselves.
struct AccessContext : check::Role {
  uint64_t instruction = 0;  // that has trapped
  const Predicate* predicate = nullptr;
  bool is_observed = false;  // what it does now is part of an access that has been seen
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local AccessContext access_context;

// Adds flags to the accesses that this thread makes while it lives.
class FlaggedAccesses : Scoped<unsigned> {
 public:
  explicit FlaggedAccesses(unsigned flags)
      : Scoped(access_context.flags, access_context.flags | flags) {}
};

// The start of an instruction's emulation, if this one is timed.
struct TrapSample {
  uint32_t weight = 0;
  TimePoint start;
};

class Observer {
 public:
  virtual ~Observer() = default;

  // With neither, an access or a record costs one branch. While it sees accesses, none may go by
  // a native pointer or by the node's own engines. While it holds records, none may leave in a
  // way that it cannot reorder.
  bool sees_accesses() const { return __builtin_expect(sees_accesses_, 0); }
  bool holds_records() const { return __builtin_expect(holds_records_, 0); }
  // The same for this thread's, which may be left to their caller to log.
  bool logs_accesses() const { return sees_accesses() && !access_context.is_unlogged; }
  // Whether each call is logged as no more than the PTX that it stands for.
  bool checks_strictly() const { return __builtin_expect(checks_strictly_, 0); }
  bool is_watching() const { return sees_accesses() || holds_records(); }
  // Null without --shake.
  check::Scheduler* scheduler() const { return scheduler_; }

  // Makes an access by calling `run`, which may be made of further accesses.
  template <class Run>
  uma_status observe(const MemoryAccess& access, const Run& run) {
    return is_watching() && !access_context.is_observed ? on_access(access, run) : run();
  }
  // Synchronization, and the life of memory.
  void note(const check::Event& event) {
    if (is_watching()) on_event(event);
  }
  void note(check::Kind kind, uint64_t address = 0, uint64_t bytes = 0) {
    if (is_watching()) on_event({.kind = kind, .address = address, .bytes = bytes});
  }

  // Either calls `send`, or keeps a posted record and sends it later.
  virtual uma_status on_record(Origin /*origin*/, RecordKind /*kind*/, bool /*is_posted*/,
                               Parts /*body*/, FunctionRef<uma_status> send) {
    return send();
  }
  // Who has called libuma.
  virtual check::Stack caller() { return {}; }

  // Where the hooks below may count, or null for nowhere.
  virtual void count_in(profile::Tally* /*tally*/) {}
  // A failed access may jump past the end of its trap.
  virtual TrapSample on_trap_begin() { return {}; }
  virtual void on_trap_end(TrapSample /*sample*/, VirtualAddress /*instruction*/, bool /*writes*/) {
  }
  // A pointer access has failed, for the reason in uma_last_error().
  virtual void on_failed_access(VirtualAddress /*address*/) {}
  virtual void on_cache_fill(size_t /*bytes*/) {}

  // The process is leaving. What it does from now on is neither held nor logged.
  virtual void stop() {}

 protected:
  virtual uma_status on_access(const MemoryAccess& /*access*/, FunctionRef<uma_status> run) {
    return run();
  }
  virtual void on_event(const check::Event& /*event*/) {}

  bool sees_accesses_ = false;
  bool holds_records_ = false;
  bool checks_strictly_ = false;
  check::Scheduler* scheduler_ = nullptr;
};

}  // namespace uma::lib
