// Read-write locks in fabric memory.
#include <pthread.h>

#include <climits>
#include <cstddef>

#include "libuma/sync/sleep.h"

namespace uma::lib {
namespace {

// libc makes it, all zeros but for the attributes, which lie beyond these words.
struct FabricRwLock {
  static constexpr uint32_t kWritten = 1U << 31;
  static constexpr uint32_t kWanted = 1U << 30;  // only while it is held

  SyncWord state;  // those two, and the number of readers
  std::atomic<uint64_t> writer;
};
static_assert(sizeof(FabricRwLock) <= offsetof(pthread_rwlock_t, __data.__shared));

enum class Hold { kRead, kWrite };

[[gnu::noinline]] int take_rwlock(pthread_rwlock_t* object, Hold hold, bool waits,
                                  Deadline deadline = {}) {
  constexpr const char* kName = "read-write lock";
  auto& lock = laid_out<FabricRwLock>(object);
  if (const int error = check_sharing(kName, object, object->__data.__shared != 0)) return error;
  Sleeper sleeper(kName, deadline);
  for (uint32_t seen = 0;;) {
    const bool written = (seen & FabricRwLock::kWritten) != 0;
    const bool wanted = (seen & FabricRwLock::kWanted) != 0;
    const bool blocked =
        hold == Hold::kWrite
            ? seen != 0
            : written || (wanted &&
                          object->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    if (!blocked) {
      const uint32_t taken = hold == Hold::kWrite ? FabricRwLock::kWritten : seen + 1;
      if (lock.state.compare_exchange_strong(seen, taken)) break;
    } else if (!waits) {
      return EBUSY;
    } else if (written && sleeper.nanoseconds_slept() == 0 && peek(lock.writer) == thread_token()) {
      return EDEADLK;
    } else if (wanted || lock.state.compare_exchange_strong(seen, seen | FabricRwLock::kWanted)) {
      const int error = sleeper.nap(lock.state, seen | FabricRwLock::kWanted);
      if (error != 0 && error != EINTR) return error;
      seen = peek(lock.state);
    }
  }
  if (hold == Hold::kWrite) lock.writer.exchange(thread_token());
  take_over(object);
  return 0;
}

[[gnu::noinline]] int release_rwlock(pthread_rwlock_t* object) {
  auto& lock = laid_out<FabricRwLock>(object);
  uint32_t seen = peek(lock.state);
  if (seen == 0) return EPERM;
  if ((seen & FabricRwLock::kWritten) != 0) lock.writer.exchange(0);
  hand_over(object);
  const auto is_last = [&] {
    return (seen & FabricRwLock::kWritten) != 0 || (seen & ~FabricRwLock::kWanted) == 1;
  };
  while (!lock.state.compare_exchange_strong(seen, is_last() ? 0 : seen - 1)) {
  }
  if (is_last() && (seen & FabricRwLock::kWanted) != 0) wake_sleepers(lock.state, INT_MAX);
  return 0;
}

}  // namespace

// For rd, these are pthread_rwlock_rdlock, _tryrdlock, _timedrdlock and _clockrdlock.
#define UMA_RWLOCK_WRAPPERS(way, hold)                                                       \
  UMA_WRAPPER(int, pthread_rwlock_##way##lock, pthread_rwlock_t* lock) {                     \
    if (in_fabric(lock)) return take_rwlock(lock, hold, true);                               \
    return UMA_QUICK_NEXT(pthread_rwlock_##way##lock)(lock);                                 \
  }                                                                                          \
  UMA_WRAPPER(int, pthread_rwlock_try##way##lock, pthread_rwlock_t* lock) {                  \
    if (in_fabric(lock)) return take_rwlock(lock, hold, false);                              \
    return UMA_QUICK_NEXT(pthread_rwlock_try##way##lock)(lock);                              \
  }                                                                                          \
  UMA_WRAPPER(int, pthread_rwlock_timed##way##lock, pthread_rwlock_t* lock,                  \
              const timespec* time) {                                                        \
    if (in_fabric(lock)) return take_rwlock(lock, hold, true, {.time = time});               \
    return UMA_QUICK_NEXT(pthread_rwlock_timed##way##lock)(lock, time);                      \
  }                                                                                          \
  UMA_WRAPPER(int, pthread_rwlock_clock##way##lock, pthread_rwlock_t* lock, clockid_t clock, \
              const timespec* time) {                                                        \
    if (in_fabric(lock)) return take_rwlock(lock, hold, true, {clock, time});                \
    return UMA_QUICK_NEXT(pthread_rwlock_clock##way##lock)(lock, clock, time);               \
  }

UMA_RWLOCK_WRAPPERS(rd, Hold::kRead)
UMA_RWLOCK_WRAPPERS(wr, Hold::kWrite)

UMA_WRAPPER(int, pthread_rwlock_unlock, pthread_rwlock_t* lock) {
  return in_fabric(lock) ? release_rwlock(lock) : UMA_QUICK_NEXT(pthread_rwlock_unlock)(lock);
}

}  // namespace uma::lib
