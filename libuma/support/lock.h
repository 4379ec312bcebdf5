// Locks that a signal handler can use.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "base/futex.h"

namespace uma::lib {

// Unlike a pthread mutex, it keeps no per-thread state that a handler could find half-written.
class Lock {
 public:
  void lock() {
    uint32_t expected = kFree;
    if (state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire)) return;
    while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
      futex_wait(state_, kContended, 1h);
    }
  }
  void unlock() {
    if (state_.exchange(kFree, std::memory_order_release) == kContended) futex_wake(state_, 1);
  }

 private:
  enum : uint32_t { kFree, kHeld, kContended };
  std::atomic<uint32_t> state_{kFree};
};

// Keeps handlers from running on this thread, so none can want a lock that it holds. It calls the
// kernel, because libuma's own wrapper never blocks the trap's signals.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t all = ~uint64_t{0};
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before_, sizeof all);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before_, nullptr, sizeof before_); }

 private:
  uint64_t before_ = 0;
};

// Holds a lock that a signal handler may want too.
class Exclusive {
 public:
  explicit Exclusive(Lock& lock) : lock_(lock) {}

 private:
  SignalsBlocked blocked_;
  std::lock_guard<Lock> lock_;
};

}  // namespace uma::lib
