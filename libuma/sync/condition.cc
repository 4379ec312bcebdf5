// Condition variables that are in fabric memory, or whose mutex is.
#include <algorithm>
#include <bit>
#include <climits>
#include <optional>

#include "libuma/sync/mutex.h"
#include "libuma/sync/sleep.h"

namespace uma::lib {
namespace {

// libc makes it, all zeros but for the attributes, which lie beyond these words.
struct FabricCondition {
  SyncWord signals;
  SyncWord waiters;  // which may still read it, so it cannot be destroyed
};

constexpr const char* kConditionName = "condition variable";
constexpr long kMixedNapNanoseconds = 5'000'000;

constexpr unsigned kSharedBit = 1;
constexpr unsigned kMonotonicBit = 2;

// Releases of glibc keep them in different words, under one symbol version.
size_t find_attributes() {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_t sample;
  pthread_cond_init(&sample, &attributes);
  const auto words = std::bit_cast<std::array<uint32_t, sizeof sample / sizeof(uint32_t)>>(sample);
  return std::ranges::find(words, kMonotonicBit) - words.begin();
}

unsigned attributes_of(pthread_cond_t* condition) {
  static const size_t index = find_attributes();
  return peek(reinterpret_cast<SyncWord*>(condition)[index]);
}

int check_condition(pthread_cond_t* condition) {
  return check_sharing(kConditionName, condition, (attributes_of(condition) & kSharedBit) != 0);
}

// A thread that is cancelled has the mutex again before its own handlers run.
template <class Body>
int without_mutex(pthread_mutex_t* mutex, Body body) {
  struct Relock {
    ~Relock() { error = lock_any_mutex(mutex); }
    pthread_mutex_t* mutex;
    int& error;
  };
  int waited = 0;
  int locked = 0;
  {
    const Relock relock{mutex, locked};
    waited = body();
  }
  return locked != 0 ? locked : waited;
}

int wait_in_fabric(pthread_cond_t* object, pthread_mutex_t* mutex, Deadline deadline) {
  if (const int error = check_condition(object)) return error;
  auto& condition = laid_out<FabricCondition>(object);
  struct Leave {
    ~Leave() { --waiters; }
    SyncWord& waiters;
  };
  ++condition.waiters;
  const uint32_t seen = peek(condition.signals);
  if (const int error = unlock_any_mutex(mutex)) {
    --condition.waiters;
    return error;
  }
  return without_mutex(mutex, [&] {
    const Leave leave{condition.waiters};
    for (Sleeper sleeper(kConditionName, deadline); peek(condition.signals) == seen;) {
      pthread_testcancel();
      const int error = sleeper.nap(condition.signals, seen);
      if (error != 0 && error != EINTR) return error;
    }
    return 0;
  });
}

// libc cannot unlock that mutex, so a signal may come before it begins to wait. The wait therefore
// soon ends as if signalled, which POSIX allows.
int wait_beside_fabric(pthread_cond_t* condition, pthread_mutex_t* mutex, Deadline deadline) {
  constexpr long kSecondNanoseconds = 1'000'000'000;
  timespec end{};
  clock_gettime(deadline.clock, &end);
  end.tv_nsec += kMixedNapNanoseconds;
  end = {end.tv_sec + end.tv_nsec / kSecondNanoseconds, end.tv_nsec % kSecondNanoseconds};
  const bool is_last =
      deadline.time != nullptr && std::pair(deadline.time->tv_sec, deadline.time->tv_nsec) <=
                                      std::pair(end.tv_sec, end.tv_nsec);
  if (is_last) end = *deadline.time;
  if (const int error = unlock_any_mutex(mutex)) return error;
  return without_mutex(mutex, [&] {
    pthread_mutex_t stand_in = PTHREAD_MUTEX_INITIALIZER;
    lock_any_mutex(&stand_in);
    const int error = pthread_cond_clockwait(condition, &stand_in, deadline.clock, &end);
    unlock_any_mutex(&stand_in);
    return error == ETIMEDOUT && !is_last ? 0 : error;
  });
}

// With no clock, it is the one that the variable was made with.
[[gnu::noinline]] int wait_for_signal(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      const timespec* time = nullptr,
                                      std::optional<clockid_t> clock = {}) {
  if (!clock && time != nullptr && (attributes_of(condition) & kMonotonicBit) != 0)
    clock = CLOCK_MONOTONIC;
  const Deadline deadline{clock.value_or(CLOCK_REALTIME), time};
  return in_fabric(condition) ? wait_in_fabric(condition, mutex, deadline)
                              : wait_beside_fabric(condition, mutex, deadline);
}

// Every waiter sees the change, so one signal may wake several.
[[gnu::noinline]] int send_signal(pthread_cond_t* object) {
  if (const int error = check_condition(object)) return error;
  auto& condition = laid_out<FabricCondition>(object);
  if (peek(condition.waiters) == 0) return 0;
  ++condition.signals;
  wake_sleepers(condition.signals, INT_MAX);
  return 0;
}

[[gnu::noinline]] int await_last_waiter(pthread_cond_t* object) {
  auto& condition = laid_out<FabricCondition>(object);
  Sleeper sleeper(kConditionName);
  while (const uint32_t waiters = peek(condition.waiters)) sleeper.nap(condition.waiters, waiters);
  return 0;
}

}  // namespace

UMA_WRAPPER(int, pthread_cond_wait, pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (in_fabric(condition) || in_fabric(mutex)) return wait_for_signal(condition, mutex);
  return UMA_QUICK_NEXT(pthread_cond_wait)(condition, mutex);
}

UMA_WRAPPER(int, pthread_cond_timedwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
            const timespec* time) {
  if (in_fabric(condition) || in_fabric(mutex)) return wait_for_signal(condition, mutex, time);
  return UMA_QUICK_NEXT(pthread_cond_timedwait)(condition, mutex, time);
}

UMA_WRAPPER(int, pthread_cond_clockwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
            clockid_t clock, const timespec* time) {
  if (in_fabric(condition) || in_fabric(mutex))
    return wait_for_signal(condition, mutex, time, clock);
  return UMA_QUICK_NEXT(pthread_cond_clockwait)(condition, mutex, clock, time);
}

UMA_WRAPPER(int, pthread_cond_signal, pthread_cond_t* condition) {
  return in_fabric(condition) ? send_signal(condition)
                              : UMA_QUICK_NEXT(pthread_cond_signal)(condition);
}

UMA_WRAPPER(int, pthread_cond_broadcast, pthread_cond_t* condition) {
  return in_fabric(condition) ? send_signal(condition)
                              : UMA_QUICK_NEXT(pthread_cond_broadcast)(condition);
}

UMA_WRAPPER(int, pthread_cond_destroy, pthread_cond_t* condition) {
  return in_fabric(condition) ? await_last_waiter(condition)
                              : UMA_QUICK_NEXT(pthread_cond_destroy)(condition);
}

UMA_WRAPPER(int, cnd_wait, cnd_t* condition, mtx_t* mutex) {
  if (!in_fabric(condition) && !in_fabric(mutex)) return UMA_QUICK_NEXT(cnd_wait)(condition, mutex);
  return as_c11(wait_for_signal(as_pthread(condition), as_pthread(mutex)));
}

UMA_WRAPPER(int, cnd_timedwait, cnd_t* condition, mtx_t* mutex, const timespec* time) {
  if (!in_fabric(condition) && !in_fabric(mutex))
    return UMA_QUICK_NEXT(cnd_timedwait)(condition, mutex, time);
  return as_c11(wait_for_signal(as_pthread(condition), as_pthread(mutex), time));
}

UMA_WRAPPER(int, cnd_signal, cnd_t* condition) {
  return in_fabric(condition) ? as_c11(send_signal(as_pthread(condition)))
                              : UMA_QUICK_NEXT(cnd_signal)(condition);
}

UMA_WRAPPER(int, cnd_broadcast, cnd_t* condition) {
  return in_fabric(condition) ? as_c11(send_signal(as_pthread(condition)))
                              : UMA_QUICK_NEXT(cnd_broadcast)(condition);
}

UMA_WRAPPER(void, cnd_destroy, cnd_t* condition) {
  if (!in_fabric(condition)) return UMA_QUICK_NEXT(cnd_destroy)(condition);
  await_last_waiter(as_pthread(condition));
}

}  // namespace uma::lib
