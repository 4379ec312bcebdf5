#include "libuma/sync/sleep.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <uma/memory.h>

#include <algorithm>
#include <cstdio>

#include "base/arch/system_call.h"
#include "libuma/device/word_waits.h"
#include "libuma/support/interruptions.h"

extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);

namespace uma::lib {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
// Naps grow with the time slept.
constexpr int64_t kShortestSleep = 50'000;
constexpr int64_t kLongestSleep = 4'000'000;
constexpr unsigned kMostComplaints = 8;

// Gives the result, or minus the error.
long shared_futex(const void* word, int operation, long value, const timespec* time) {
  const int saved_errno = errno;
  const long result = arch::system_call(SYS_futex, reinterpret_cast<long>(word), operation, value,
                                        reinterpret_cast<long>(time), 0, 0);
  const int error = std::exchange(errno, saved_errno);
  return result >= 0 ? result : -error;
}

bool entry_of(const void* object, Entry& entry) {
  const SignalsDeferred deferred;
  Process* process = Process::current();
  return process != nullptr && process->space().find(VirtualAddress::of(object), entry) == UMA_OK;
}

bool is_cached_copy(const void* object) {
  Entry entry{};
  return entry_of(object, entry) && entry.paged() &&
         (entry.extent.flags & UMA_MODE_MASK) == UMA_CACHED;
}

void complain(const char* verdict, const char* what, const void* object, const char* reason) {
  static constinit std::atomic<unsigned> complaints{0};
  if (complaints >= kMostComplaints) return;
  ++complaints;
  const int saved_errno = errno;
  fail(UMA_ERROR_UNSUPPORTED, "%s the %s at %p: %s", verdict, what, object, reason);
  std::array<char, 512> line;
  const int size = std::snprintf(line.data(), line.size(), "uma: %.500s\n", uma_last_error());
  syscall(SYS_write, STDERR_FILENO, line.data(), size);
  errno = saved_errno;
}

constexpr const char* kCachedReason =
    "it is in cached memory, of which each process has its own copy; put it in direct or managed "
    "memory";

}  // namespace

int Sleeper::nap(const SyncWord& word, uint32_t value) {
  int64_t length = std::clamp(slept_ / 8, kShortestSleep, kLongestSleep);
  if (deadline_.time != nullptr) {
    const timespec end = *deadline_.time;
    if (end.tv_nsec < 0 || end.tv_nsec >= kSecond) return EINVAL;
    if (deadline_.clock != CLOCK_REALTIME && deadline_.clock != CLOCK_MONOTONIC) return EINVAL;
    timespec now{};
    clock_gettime(deadline_.clock, &now);
    const int64_t seconds = std::clamp(end.tv_sec, now.tv_sec - 2, now.tv_sec + 2) - now.tv_sec;
    length = std::min(length, seconds * kSecond + end.tv_nsec - now.tv_nsec);
    if (length <= 0) return ETIMEDOUT;
  }
  // It may be waiting for one of the process's own threads, so this is no failure.
  if (slept_ == 0 && is_cached_copy(&word))
    complain("no other process can end a wait for", what_, &word, kCachedReason);
  note_nap(what_, VirtualAddress::of(&word), value);
  slept_ += length;
  const timespec time{0, length};
  long result = shared_futex(&word, FUTEX_WAIT, value, &time);
  if (const uint32_t unwatched = 0; result == -EFAULT)
    result = shared_futex(&unwatched, FUTEX_WAIT, unwatched, &time);
  was_woken_ = result == 0;
  return result == -EINTR ? EINTR : 0;
}

void Sleeper::end_wait() { end_naps(); }

long wake_sleepers(const SyncWord& word, int count) {
  return std::max(shared_futex(&word, FUTEX_WAKE, count, nullptr), 0L);
}

uint64_t thread_token() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t token = 0;
  if (token != 0) return token;
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
    random = static_cast<uint64_t>(Clock::now().time_since_epoch().count()) << 23;
  token = (random ^ static_cast<uint64_t>(gettid()) << 1) | 1;
  return token;
}

// What was posted under a lock must have landed when the next thread has it.
void hand_over(const void* object) {
  Process* process = Process::current();
  if (process != nullptr && process->port().posted() > process->port().landed()) {
    const SignalsDeferred deferred;
    const Uninterrupted uninterrupted;  // unlocking is no cancellation point
    process->queue().drain();
  }
  if (__tsan_release != nullptr) __tsan_release(const_cast<void*>(object));
}

void take_over(const void* object) {
  if (__tsan_acquire != nullptr) __tsan_acquire(const_cast<void*>(object));
}

int refuse_object(const char* what, const void* object, const char* reason) {
  complain("cannot use", what, object, reason);
  return ENOTSUP;
}

int check_sharing(const char* what, const void* object, bool is_shared) {
  return is_shared && is_cached_copy(object) ? refuse_object(what, object, kCachedReason) : 0;
}

bool is_mapped_natively(const void* object) {
  Entry entry{};
  // Poison nearby, or a full host, keeps the kernel from the word for a while.
  for (const TimePoint start = Clock::now();
       entry_of(object, entry) && entry.diverted &&
       Clock::now() - start < Process::current()->fabric().peer_timeout;) {
    usleep(1000);
  }
  return entry_of(object, entry) && entry.native() &&
         !Process::current()->observer().sees_accesses();
}

}  // namespace uma::lib
