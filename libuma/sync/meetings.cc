// Barriers and once flags in fabric memory.
#include <pthread.h>
#include <threads.h>

#include <climits>

#include "libuma/sync/sleep.h"

namespace uma::lib {
namespace {

// Each arrival takes the next number, so more threads than `count` may use it.
struct FabricBarrier {
  std::atomic<uint64_t> arrivals;
  SyncWord departures;
  SyncWord rounds;  // that are complete
  SyncWord count;
  SyncWord is_shared;
};

int check_barrier(const FabricBarrier& barrier) {
  return check_sharing("barrier", &barrier, peek(barrier.is_shared) != 0);
}

[[gnu::noinline]] int make_barrier(FabricBarrier& barrier, const pthread_barrierattr_t* attributes,
                                   unsigned count) {
  if (count == 0 || count > INT_MAX) return EINVAL;
  int sharing = PTHREAD_PROCESS_PRIVATE;
  if (attributes != nullptr) pthread_barrierattr_getpshared(attributes, &sharing);
  barrier.arrivals.exchange(0);
  barrier.departures.exchange(0);
  barrier.rounds.exchange(0);
  barrier.count.exchange(count);
  barrier.is_shared.exchange(sharing == PTHREAD_PROCESS_SHARED ? 1 : 0);
  return check_barrier(barrier);
}

[[gnu::noinline]] int meet_at(FabricBarrier& barrier) {
  if (const int error = check_barrier(barrier)) return error;
  const uint32_t count = peek(barrier.count);
  if (count == 0) return EINVAL;
  hand_over(&barrier);
  const uint64_t arrival = barrier.arrivals++;
  const bool is_last = arrival % count == count - 1;
  if (is_last) {
    ++barrier.rounds;
    wake_sleepers(barrier.rounds, INT_MAX);
  }
  for (Sleeper sleeper("barrier"); !is_last;) {
    const uint32_t rounds = peek(barrier.rounds);
    if (static_cast<int32_t>(rounds - static_cast<uint32_t>(arrival / count)) > 0) break;
    sleeper.nap(barrier.rounds, rounds);
  }
  take_over(&barrier);
  ++barrier.departures;
  return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

[[gnu::noinline]] int await_departures(FabricBarrier& barrier) {
  const auto arrivals = static_cast<uint32_t>(peek(barrier.arrivals));
  Sleeper sleeper("barrier");
  for (uint32_t left = 0; (left = peek(barrier.departures)) != arrivals;)
    sleeper.nap(barrier.departures, left);
  return 0;
}

// If the routine throws or is cancelled, the next caller runs it.
[[gnu::noinline]] int run_once(SyncWord& flag, void (*routine)()) {
  enum : uint32_t { kNotRun, kRunning, kDone };
  struct Outcome {
    ~Outcome() {
      hand_over(&flag);
      flag.exchange(state);
      wake_sleepers(flag, INT_MAX);
    }
    SyncWord& flag;
    uint32_t state = kNotRun;
  };
  Sleeper sleeper("once flag");
  for (uint32_t seen = 0; (seen = peek(flag)) != kDone;) {
    if (seen != kNotRun) {
      sleeper.nap(flag, seen);
    } else if (flag.compare_exchange_strong(seen, kRunning)) {
      Outcome outcome{flag};
      routine();
      outcome.state = kDone;
    }
  }
  take_over(&flag);
  return 0;
}

}  // namespace

UMA_WRAPPER(int, pthread_barrier_init, pthread_barrier_t* barrier,
            const pthread_barrierattr_t* attributes, unsigned count) {
  return in_fabric(barrier) ? make_barrier(laid_out<FabricBarrier>(barrier), attributes, count)
                            : UMA_QUICK_NEXT(pthread_barrier_init)(barrier, attributes, count);
}

UMA_WRAPPER(int, pthread_barrier_wait, pthread_barrier_t* barrier) {
  return in_fabric(barrier) ? meet_at(laid_out<FabricBarrier>(barrier))
                            : UMA_QUICK_NEXT(pthread_barrier_wait)(barrier);
}

UMA_WRAPPER(int, pthread_barrier_destroy, pthread_barrier_t* barrier) {
  return in_fabric(barrier) ? await_departures(laid_out<FabricBarrier>(barrier))
                            : UMA_QUICK_NEXT(pthread_barrier_destroy)(barrier);
}

UMA_WRAPPER(int, pthread_once, pthread_once_t* flag, void (*routine)()) {
  return in_fabric(flag) ? run_once(laid_out<SyncWord>(flag), routine)
                         : UMA_QUICK_NEXT(pthread_once)(flag, routine);
}

UMA_WRAPPER(void, call_once, once_flag* flag, void (*routine)()) {
  if (!in_fabric(flag)) return UMA_QUICK_NEXT(call_once)(flag, routine);
  run_once(laid_out<SyncWord>(flag), routine);
}

}  // namespace uma::lib
