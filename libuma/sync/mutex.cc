#include "libuma/sync/mutex.h"

#include <cstddef>

#include "libuma/sync/sleep.h"

namespace uma::lib {
namespace {

// libc makes it, and static initializers fix where `kind` is.
struct FabricMutex {
  enum : uint32_t { kFree, kHeld, kContended };
  // The bits of `kind`: the type; robustness and the priority protocols; sharing.
  static constexpr int kType = 3;
  static constexpr int kKernelOwned = 16 | 32 | 64;
  static constexpr int kShared = 128;

  SyncWord state;
  SyncWord depth;  // beyond the first
  std::array<uint32_t, 2> unused;
  std::atomic<int> kind;
  std::atomic<uint64_t> owner;  // unless it is a plain one; thread IDs repeat across hosts
};
static_assert(offsetof(FabricMutex, kind) == offsetof(pthread_mutex_t, __data.__kind));

constexpr int kLeftToLibc = -1;

bool has_owner(int kind) {
  const int type = kind & FabricMutex::kType;
  return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
}

// 0, an error, or kLeftToLibc.
int check_mutex(const FabricMutex& mutex, int kind) {
  if (kind < 0) return EINVAL;  // it has been destroyed
  if ((kind & FabricMutex::kKernelOwned) == 0)
    return check_sharing("mutex", &mutex, (kind & FabricMutex::kShared) != 0);
  if (is_mapped_natively(&mutex)) return kLeftToLibc;
  return refuse_object("mutex", &mutex,
                       "it is robust or has a priority protocol, which needs one kernel, and this "
                       "process does not map it natively; use an ordinary mutex");
}

[[gnu::noinline]] int lock_mutex(pthread_mutex_t* object, bool waits, Deadline deadline = {}) {
  auto& mutex = laid_out<FabricMutex>(object);
  const int kind = peek(mutex.kind);
  if (const int error = check_mutex(mutex, kind)) return error;
  if (uint32_t seen = FabricMutex::kFree;
      !mutex.state.compare_exchange_strong(seen, FabricMutex::kHeld)) {
    if (has_owner(kind) && peek(mutex.owner) == thread_token()) {
      if ((kind & FabricMutex::kType) != PTHREAD_MUTEX_RECURSIVE) return waits ? EDEADLK : EBUSY;
      ++mutex.depth;
      return 0;
    }
    if (!waits) return EBUSY;
    // Reading first leaves a managed block where it is.
    for (Sleeper sleeper("mutex", deadline);
         seen == FabricMutex::kContended ||
         mutex.state.exchange(FabricMutex::kContended) != FabricMutex::kFree;
         seen = peek(mutex.state)) {
      const int error = sleeper.nap(mutex.state, FabricMutex::kContended);
      if (error != 0 && error != EINTR) return error;
    }
  }
  if (has_owner(kind)) mutex.owner.exchange(thread_token());
  take_over(object);
  return 0;
}

[[gnu::noinline]] int unlock_mutex(pthread_mutex_t* object) {
  auto& mutex = laid_out<FabricMutex>(object);
  const int kind = peek(mutex.kind);
  if (const int error = check_mutex(mutex, kind)) return error;
  if (has_owner(kind)) {
    if (peek(mutex.owner) != thread_token()) return EPERM;
    if (peek(mutex.depth) != 0) {
      --mutex.depth;
      return 0;
    }
    mutex.owner.exchange(0);
  }
  hand_over(object);
  if (mutex.state.exchange(FabricMutex::kFree) == FabricMutex::kContended)
    wake_sleepers(mutex.state, 1);
  return 0;
}

}  // namespace

// Returns from the wrapper, unless the mutex is libc's to serve.
#define UMA_SERVE_MUTEX(mutex, call)                                \
  if (in_fabric(mutex)) [[unlikely]] {                              \
    if (const int error = call; error != kLeftToLibc) return error; \
  }

UMA_WRAPPER(int, pthread_mutex_init, pthread_mutex_t* mutex,
            const pthread_mutexattr_t* attributes) {
  if (!in_fabric(mutex)) return UMA_QUICK_NEXT(pthread_mutex_init)(mutex, attributes);
  if (const int error = UMA_QUICK_NEXT(pthread_mutex_init)(mutex, attributes)) return error;
  const auto& made = laid_out<FabricMutex>(mutex);
  return std::max(check_mutex(made, peek(made.kind)), 0);
}

UMA_WRAPPER(int, pthread_mutex_lock, pthread_mutex_t* mutex) {
  UMA_SERVE_MUTEX(mutex, lock_mutex(mutex, true))
  return UMA_QUICK_NEXT(pthread_mutex_lock)(mutex);
}

UMA_WRAPPER(int, pthread_mutex_trylock, pthread_mutex_t* mutex) {
  UMA_SERVE_MUTEX(mutex, lock_mutex(mutex, false))
  return UMA_QUICK_NEXT(pthread_mutex_trylock)(mutex);
}

UMA_WRAPPER(int, pthread_mutex_timedlock, pthread_mutex_t* mutex, const timespec* time) {
  UMA_SERVE_MUTEX(mutex, lock_mutex(mutex, true, Deadline{.time = time}))
  return UMA_QUICK_NEXT(pthread_mutex_timedlock)(mutex, time);
}

UMA_WRAPPER(int, pthread_mutex_clocklock, pthread_mutex_t* mutex, clockid_t clock,
            const timespec* time) {
  UMA_SERVE_MUTEX(mutex, lock_mutex(mutex, true, {clock, time}))
  return UMA_QUICK_NEXT(pthread_mutex_clocklock)(mutex, clock, time);
}

UMA_WRAPPER(int, pthread_mutex_unlock, pthread_mutex_t* mutex) {
  UMA_SERVE_MUTEX(mutex, unlock_mutex(mutex))
  return UMA_QUICK_NEXT(pthread_mutex_unlock)(mutex);
}

#undef UMA_SERVE_MUTEX

int lock_any_mutex(pthread_mutex_t* mutex) { return wrap_pthread_mutex_lock(mutex); }
int unlock_any_mutex(pthread_mutex_t* mutex) { return wrap_pthread_mutex_unlock(mutex); }

UMA_WRAPPER(int, mtx_lock, mtx_t* mutex) {
  return in_fabric(mutex) ? as_c11(lock_mutex(as_pthread(mutex), true))
                          : UMA_QUICK_NEXT(mtx_lock)(mutex);
}

UMA_WRAPPER(int, mtx_trylock, mtx_t* mutex) {
  return in_fabric(mutex) ? as_c11(lock_mutex(as_pthread(mutex), false))
                          : UMA_QUICK_NEXT(mtx_trylock)(mutex);
}

UMA_WRAPPER(int, mtx_timedlock, mtx_t* mutex, const timespec* time) {
  return in_fabric(mutex) ? as_c11(lock_mutex(as_pthread(mutex), true, {.time = time}))
                          : UMA_QUICK_NEXT(mtx_timedlock)(mutex, time);
}

UMA_WRAPPER(int, mtx_unlock, mtx_t* mutex) {
  return in_fabric(mutex) ? as_c11(unlock_mutex(as_pthread(mutex)))
                          : UMA_QUICK_NEXT(mtx_unlock)(mutex);
}

}  // namespace uma::lib
