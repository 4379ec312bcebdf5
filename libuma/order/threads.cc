// Shows `uma run --check` the calls of POSIX and C11 by which threads order each other.
#include "libuma/order/threads.h"

#include <dlfcn.h>
#include <threads.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "libuma/order/forward.h"

namespace uma::order {
namespace {

static_assert(thrd_success == 0);

// What a call does with the object that it is given.
enum Way {
  kGives,
  kTakes,  // if it succeeds
  kWaits,  // gives up the mutex that comes second, and has it again in any case
};

Function resolve(std::atomic<Function>& next, const char* name) {
  if (next == nullptr) next = find_next(name, nullptr);
  return next;
}

long forward(Function next, Way way, const void* caller, UMA_PARAMETERS) {
  const auto* object = reinterpret_cast<const void*>(way == kWaits ? b : a);
  if (way != kTakes) hand_over(object, caller);
  const long result = next(UMA_ARGUMENTS);
  const auto error = static_cast<int>(result);
  if (way == kWaits || (way == kTakes && (error == 0 || error == EOWNERDEAD)))
    take_over(object, caller);
  if (way == kWaits) take_over(reinterpret_cast<const void*>(a), caller);
  return result;
}

// Its address is the key of the thread's start. libuma signals the thread's ID when it ends.
template <class Result>
struct Start {
  Result (*function)(void*);
  void* argument;

  static Result run(void* pointer) {
    const Start start = *static_cast<Start*>(pointer);
    take_over(pointer);
    std::free(pointer);
    return start.function(start.argument);
  }
};

// `create` takes a function and its argument.
template <class Result, class Create>
int start_thread(Start<Result> wanted, const void* caller, const Create& create) {
  check::Recorder* recorder = uma_recorder();
  const bool counts = recorder != nullptr && !recorder->is_called_by_runtime(caller);
  auto* start = counts ? static_cast<Start<Result>*>(std::malloc(sizeof wanted)) : nullptr;
  if (start == nullptr) return create(wanted.function, wanted.argument);
  *start = wanted;
  hand_over(start);
  const int result = create(Start<Result>::run, start);
  if (result != 0) std::free(start);
  return result;
}

struct Once {
  const void* control;
  void (*function)();
  const void* caller;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local const Once* current_once = nullptr;

void run_once() {
  const Once once = *current_once;
  once.function();
  hand_over(once.control, once.caller);
}

// Any function's pointer may be cast through this one's type.
template <class Pointer>
Pointer cast_to(Function function) {
  return reinterpret_cast<Pointer>(reinterpret_cast<void (*)()>(function));
}

int call_once_by(Function next, const Once& once) {
  // If the flag is in fabric memory, the unwinder that records its access comes here too.
  const Once* outer = std::exchange(current_once, &once);
  const int result = cast_to<int (*)(const void*, void (*)())>(next)(once.control, run_once);
  current_once = outer;
  take_over(once.control, once.caller);
  return result;
}

}  // namespace

// Later, dlsym would wait for any dlopen, whose constructors may be waiting for this thread.
#define UMA_FIND(name)                                                 \
  static constinit std::atomic<Function> next_##name;                  \
  [[gnu::constructor]] static void find_##name() {                     \
    next_##name = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #name)); \
  }
#define UMA_NEXT(name) resolve(next_##name, #name)
#define UMA_NEXT_LIKE(name) cast_to<decltype(&order_##name)>(UMA_NEXT(name))
#define UMA_ON_OBJECT(name, way)                                                     \
  UMA_FIND(name)                                                                     \
  UMA_DEFINE(long, name, UMA_PARAMETERS) {                                           \
    return forward(UMA_NEXT(name), way, __builtin_return_address(0), UMA_ARGUMENTS); \
  }

UMA_FIND(pthread_create)
UMA_FIND(thrd_create)
UMA_FIND(pthread_once)
UMA_FIND(call_once)

UMA_DEFINE(int, pthread_create, void* thread, const void* attributes, void* (*function)(void*),
           void* argument) {
  return start_thread<void*>({function, argument}, __builtin_return_address(0),
                             [&](auto run, void* its) {
                               return UMA_NEXT_LIKE(pthread_create)(thread, attributes, run, its);
                             });
}

UMA_DEFINE(int, thrd_create, void* thread, int (*function)(void*), void* argument) {
  return start_thread<int>(
      {function, argument}, __builtin_return_address(0),
      [&](auto run, void* its) { return UMA_NEXT_LIKE(thrd_create)(thread, run, its); });
}

UMA_DEFINE(int, pthread_once, void* control, void (*function)()) {
  return call_once_by(UMA_NEXT(pthread_once), {control, function, __builtin_return_address(0)});
}

UMA_DEFINE(void, call_once, void* control, void (*function)()) {
  call_once_by(UMA_NEXT(call_once), {control, function, __builtin_return_address(0)});
}

// Semaphores and barriers may join processes too, so order.cc has them.
// clang-format off
UMA_ON_OBJECT(pthread_join, kTakes) UMA_ON_OBJECT(pthread_tryjoin_np, kTakes)
UMA_ON_OBJECT(pthread_timedjoin_np, kTakes) UMA_ON_OBJECT(pthread_clockjoin_np, kTakes)
UMA_ON_OBJECT(pthread_mutex_lock, kTakes) UMA_ON_OBJECT(pthread_mutex_trylock, kTakes)
UMA_ON_OBJECT(pthread_mutex_timedlock, kTakes) UMA_ON_OBJECT(pthread_mutex_clocklock, kTakes)
UMA_ON_OBJECT(pthread_mutex_unlock, kGives)
UMA_ON_OBJECT(pthread_spin_lock, kTakes) UMA_ON_OBJECT(pthread_spin_trylock, kTakes)
UMA_ON_OBJECT(pthread_spin_unlock, kGives)
UMA_ON_OBJECT(pthread_rwlock_rdlock, kTakes) UMA_ON_OBJECT(pthread_rwlock_tryrdlock, kTakes)
UMA_ON_OBJECT(pthread_rwlock_timedrdlock, kTakes) UMA_ON_OBJECT(pthread_rwlock_clockrdlock, kTakes)
UMA_ON_OBJECT(pthread_rwlock_wrlock, kTakes) UMA_ON_OBJECT(pthread_rwlock_trywrlock, kTakes)
UMA_ON_OBJECT(pthread_rwlock_timedwrlock, kTakes) UMA_ON_OBJECT(pthread_rwlock_clockwrlock, kTakes)
UMA_ON_OBJECT(pthread_rwlock_unlock, kGives)
UMA_ON_OBJECT(pthread_cond_wait, kWaits) UMA_ON_OBJECT(pthread_cond_timedwait, kWaits)
UMA_ON_OBJECT(pthread_cond_clockwait, kWaits)
UMA_ON_OBJECT(pthread_cond_signal, kGives) UMA_ON_OBJECT(pthread_cond_broadcast, kGives)
UMA_ON_OBJECT(thrd_join, kTakes)
UMA_ON_OBJECT(mtx_lock, kTakes) UMA_ON_OBJECT(mtx_trylock, kTakes)
UMA_ON_OBJECT(mtx_timedlock, kTakes) UMA_ON_OBJECT(mtx_unlock, kGives)
UMA_ON_OBJECT(cnd_wait, kWaits) UMA_ON_OBJECT(cnd_timedwait, kWaits)
UMA_ON_OBJECT(cnd_signal, kGives) UMA_ON_OBJECT(cnd_broadcast, kGives)
// clang-format on

}  // namespace uma::order
