// Locks that a signal handler can use.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "base/futex.h"
#include "libuma/support/interruptions.h"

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

// Changes this thread's mask while it lives. It calls the kernel, because libuma's own wrapper
// never blocks the trap's signals.
class KernelMask {
 public:
  static constexpr uint64_t bit_of(int signal) { return uint64_t{1} << (signal - 1); }
  static constexpr uint64_t kAll = ~uint64_t{0};

  explicit KernelMask(uint64_t blocked) {
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before_, sizeof blocked);
  }
  KernelMask(const KernelMask&) = delete;
  KernelMask& operator=(const KernelMask&) = delete;
  ~KernelMask() { syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before_, nullptr, sizeof before_); }

 private:
  uint64_t before_ = 0;
};

// What a thread of libuma's blocks if it runs the program's code. A signal for the process, such as
// a time-out's, must go to the program's own threads. Faults and profilers still get through.
inline constexpr uint64_t kSignalsForTheProgram = [] {
  uint64_t mask = KernelMask::kAll;
  // glibc's own two, for pthread_cancel and setuid, come last.
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPIPE,
                           SIGPROF, SIGVTALRM, __SIGRTMIN, __SIGRTMIN + 1}) {
    mask &= ~KernelMask::bit_of(signal);
  }
  return mask;
}();

// Keeps handlers from running on this thread, so none can want a lock that it holds.
class SignalsBlocked {
 public:
  SignalsBlocked() : mask_(KernelMask::kAll & ~KernelMask::bit_of(__SIGRTMIN + 1)) {}

 private:
  KernelMask mask_;  // without the signal that setuid waits for every thread to take
  Uninterrupted uninterrupted_;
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
