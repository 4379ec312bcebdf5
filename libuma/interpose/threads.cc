// The calls that start a thread, which must not begin with the trap's signals blocked. libc
// unblocks them itself for the callbacks of mq_notify, aio and getaddrinfo_a, but not for a
// timer's.
#include <pthread.h>
#include <threads.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "libuma/port/queue.h"
#include "libuma/support/next.h"
#include "libuma/trap/masks.h"

namespace uma::lib {
namespace {

template <class Result>
struct ThreadStart {
  Result (*function)(void*);
  void* argument;
  HiddenSignals inherited;
  TimePoint created = Clock::now();

  // Null if there is no memory.
  ThreadStart* on_heap() const {
    auto* copy = static_cast<ThreadStart*>(std::malloc(sizeof(ThreadStart)));
    if (copy != nullptr) *copy = *this;
    return copy;
  }

  static Result run(void* pointer) {
    const ThreadStart start = *static_cast<ThreadStart*>(pointer);
    std::free(pointer);
    hidden_signals() = start.inherited;
    start_hiding_signals();
    Queue::begin_thread(start.created);
    return start.function(start.argument);
  }
};

// A callback may start after its timer has been deleted, so nothing can be allocated for the timer.
// Instead each of the program's functions gets one of these for good, and its argument is left
// alone.
using TimerCallback = void (*)(sigval);
constexpr size_t kMaxTimerCallbacks = 256;
constinit std::array<std::atomic<TimerCallback>, kMaxTimerCallbacks> timer_callbacks{};

template <size_t kIndex>
void call_timer_callback(sigval value) {
  start_hiding_signals();
  Queue::begin_thread(Clock::now());
  timer_callbacks[kIndex].load()(value);
}

// Null if there are too many.
template <size_t... kIndices>
TimerCallback stand_in_for(TimerCallback callback, std::index_sequence<kIndices...> /*indices*/) {
  static constexpr TimerCallback kStandIns[] = {call_timer_callback<kIndices>...};
  for (size_t index = 0; index < kMaxTimerCallbacks; ++index) {
    TimerCallback found = nullptr;
    if (timer_callbacks[index].compare_exchange_strong(found, callback) || found == callback)
      return kStandIns[index];
  }
  return nullptr;
}

}  // namespace

// A thread takes its creator's mask, hidden part included, unless its attributes carry one.
UMA_WRAPPER(int, pthread_create, pthread_t* thread, const pthread_attr_t* attributes,
            void* (*function)(void*), void* argument) {
  // Later, only a raw system call can have blocked the two, and its caller will restore the mask.
  if (!hiding_signals()) start_hiding_signals();
  sigset_t mask;
  const bool own_mask = attributes != nullptr && pthread_attr_getsigmask_np(attributes, &mask) == 0;
  using Start = ThreadStart<void*>;
  Start* start = Start{function, argument, own_mask ? HiddenSignals{} : hidden_signals()}.on_heap();
  if (start == nullptr) return EAGAIN;
  const int error = UMA_NEXT(pthread_create)(thread, attributes, Start::run, start);
  if (error != 0) std::free(start);
  return error;
}

UMA_WRAPPER(int, thrd_create, thrd_t* thread, thrd_start_t function, void* argument) {
  if (!hiding_signals()) start_hiding_signals();
  using Start = ThreadStart<int>;
  Start* start = Start{function, argument, hidden_signals()}.on_heap();
  if (start == nullptr) return thrd_nomem;
  const int result = UMA_NEXT(thrd_create)(thread, Start::run, start);
  if (result != thrd_success) std::free(start);
  return result;
}

UMA_WRAPPER(int, timer_create, clockid_t clock, sigevent* event, timer_t* timer) {
  const auto next = UMA_NEXT(timer_create);
  if (event == nullptr || event->sigev_notify != SIGEV_THREAD) return next(clock, event, timer);
  sigevent changed = *event;
  changed.sigev_notify_function =
      stand_in_for(event->sigev_notify_function, std::make_index_sequence<kMaxTimerCallbacks>());
  if (changed.sigev_notify_function != nullptr) return next(clock, &changed, timer);
  errno = EAGAIN;
  return -1;
}

}  // namespace uma::lib
