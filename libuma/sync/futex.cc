// syscall(), for the futexes that std::atomic::wait and its kin are made of.
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/arch/system_call.h"
#include "libuma/inspect/log.h"
#include "libuma/inspect/thread_order.h"
#include "libuma/interpose/system_calls.h"
#include "libuma/sync/sleep.h"

// The linker's names for the start of libuma and the end of its code.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char _etext[];

namespace uma::lib {
namespace {

// A wake from another node that leaves the word as it was cannot be seen, so a wait with no
// timeout ends after this long as if woken. Every caller of futex has to allow for that.
constexpr int64_t kLongestFutexWait = 100'000'000;
constexpr timespec kProxyWait{0, 10'000'000};
constexpr uintptr_t kProxyAlignment = 64;

// An allocator may call syscall() while dlsym is calling it.
constinit std::atomic<RawCall> next_syscall{arch::system_call};

[[gnu::constructor]] void use_libc_syscall() { next_syscall = UMA_NEXT_AS(RawCall, syscall); }

long fail_futex(int error) {
  errno = error;
  return -1;
}

long wait_on_word(const SyncWord& word, uint32_t value, Deadline deadline) {
  if (peek(word) != value) return fail_futex(EAGAIN);
  Sleeper sleeper("futex", deadline);
  do {
    if (const int error = sleeper.nap(word, value)) return fail_futex(error);
    if (sleeper.was_woken() || peek(word) != value) return 0;
  } while (deadline.time != nullptr || sleeper.nanoseconds_slept() < kLongestFutexWait);
  sleeper.expect_to_resume();
  return 0;
}

long fabric_futex(const CallWords& words) {
  const auto& word = *reinterpret_cast<const SyncWord*>(words[0]);
  const auto operation = static_cast<int>(words[1]);
  const auto* time = reinterpret_cast<const timespec*>(words[3]);
  if (words[0] % alignof(SyncWord) != 0) return fail_futex(EINVAL);
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  timespec end{};
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      if (time != nullptr) {
        constexpr long kBillion = 1'000'000'000;
        if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= kBillion)
          return fail_futex(EINVAL);
        clock_gettime(clock, &end);
        end.tv_nsec += time->tv_nsec;
        end = {end.tv_sec + std::min<time_t>(time->tv_sec, INT_MAX) + end.tv_nsec / kBillion,
               end.tv_nsec % kBillion};
        time = &end;
      }
      [[fallthrough]];
    case FUTEX_WAIT_BITSET:
      return wait_on_word(word, static_cast<uint32_t>(words[2]), {clock, time});
    case FUTEX_WAKE:
      return wake_sleepers(word, static_cast<int>(words[2]));
    // Waking all of them does for choosing some, and for moving them to another word.
    case FUTEX_WAKE_BITSET:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
      return wake_sleepers(word, INT_MAX);
    default:
      refuse_object("futex", &word, "only its waits, wakes and requeues work on fabric memory");
      return fail_futex(ENOSYS);
  }
}

// To wait on an atomic that is not an int, a C++ library sleeps on a word of its own, which has a
// cache line to itself. Another rank's notify never reaches that.
bool may_be_proxy(const CallWords& words) {
  return (static_cast<int>(words[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT && words[3] == 0 &&
         words[0] % kProxyAlignment == 0;
}

long call_with_window(long number, const CallWords& words) {
  const RawCall next = next_syscall.load(std::memory_order_relaxed);
  if (number != SYS_futex) return call_by_number(number, words, next);
  if (in_fabric(reinterpret_cast<const void*>(words[0]))) return fabric_futex(words);
  if (!may_be_proxy(words))
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  const long result =
      next(number, words[0], words[1], words[2], reinterpret_cast<long>(&kProxyWait), 0, 0);
  return result < 0 && errno == ETIMEDOUT ? 0 : result;
}

// For --check, a wait comes after the earlier wakes of its word, however it has ended.
[[gnu::noinline]] long call_in_order(long number, const CallWords& words, const void* caller) {
  if (number != SYS_futex || !inspect::is_logging()) return call_with_window(number, words);
  const auto* word = reinterpret_cast<const void*>(words[0]);
  const int command = static_cast<int>(words[1]) & FUTEX_CMD_MASK;
  const bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  if (!waits) inspect::hand_over(word, caller);
  const long result = call_with_window(number, words);
  if (waits) inspect::take_over(word, caller);
  return result;
}

}  // namespace

// libuma's own calls go straight on: they are made under its locks, and are what wrappers end in.
UMA_WRAPPER(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  const bool is_own = caller >= reinterpret_cast<uintptr_t>(__ehdr_start) &&
                      caller < reinterpret_cast<uintptr_t>(_etext);
  if (is_own || window_end.load(std::memory_order_relaxed) == 0)
    return next_syscall.load(std::memory_order_relaxed)(number, a, b, c, d, e, f);
  return call_in_order(number, {a, b, c, d, e, f}, __builtin_return_address(0));
}

}  // namespace uma::lib
