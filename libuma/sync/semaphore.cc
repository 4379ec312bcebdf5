// Unnamed semaphores in fabric memory.
#include <pthread.h>
#include <semaphore.h>

#include <cerrno>
#include <climits>
#include <csignal>

#include "libuma/support/interruptions.h"
#include "libuma/sync/sleep.h"

namespace uma::lib {
namespace {

struct FabricSemaphore {
  static constexpr uint32_t kAwaited = 1U << 31;  // only while the value is 0

  SyncWord state;
  SyncWord is_shared;
};

constexpr const char* kSemaphoreName = "semaphore";

int with_errno(int error) {
  if (error != 0) errno = error;
  return error != 0 ? -1 : 0;
}

int check_semaphore(const FabricSemaphore& semaphore) {
  return check_sharing(kSemaphoreName, &semaphore, peek(semaphore.is_shared) != 0);
}

// A nap ends after any handler, and does not say which. libc's wait goes on after one that has
// SA_RESTART.
bool some_handler_interrupts() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
                          signal == SIGILL || signal == SIGABRT;
    if (!is_fault && sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN && (action.sa_flags & SA_RESTART) == 0) {
      return true;
    }
  }
  return false;
}

[[gnu::noinline]] int take_unit(sem_t* object, bool waits, Deadline deadline = {}) {
  auto& semaphore = laid_out<FabricSemaphore>(object);
  if (const int error = check_semaphore(semaphore)) return with_errno(error);
  uint16_t handled = calls.handlers_run;
  Sleeper sleeper(kSemaphoreName, deadline);
  for (uint32_t seen = peek(semaphore.state);;) {
    if (waits) pthread_testcancel();
    if (seen != 0 && seen != FabricSemaphore::kAwaited) {
      if (semaphore.state.compare_exchange_strong(seen, seen - 1)) break;
    } else if (!waits) {
      return with_errno(EAGAIN);
    } else if (seen != 0 ||
               semaphore.state.compare_exchange_strong(seen, FabricSemaphore::kAwaited)) {
      // A handler may also have run between two naps.
      const int error = handled != calls.handlers_run
                            ? EINTR
                            : sleeper.nap(semaphore.state, FabricSemaphore::kAwaited);
      handled = calls.handlers_run;
      if (error != 0 && (error != EINTR || deadline.time != nullptr || some_handler_interrupts()))
        return with_errno(error);
      seen = peek(semaphore.state);
    }
  }
  take_over(object);
  return 0;
}

// The waiter may free the semaphore as soon as it has the unit.
[[gnu::noinline]] int give_unit(sem_t* object) {
  auto& semaphore = laid_out<FabricSemaphore>(object);
  if (const int error = check_semaphore(semaphore)) return with_errno(error);
  hand_over(object);
  uint32_t seen = 0;
  while (!semaphore.state.compare_exchange_strong(seen, (seen & ~FabricSemaphore::kAwaited) + 1)) {
    if (seen == SEM_VALUE_MAX) return with_errno(EOVERFLOW);
  }
  if (seen == FabricSemaphore::kAwaited) wake_sleepers(semaphore.state, INT_MAX);
  return 0;
}

}  // namespace

UMA_WRAPPER(int, sem_init, sem_t* object, int is_shared, unsigned value) {
  if (!in_fabric(object)) return UMA_QUICK_NEXT(sem_init)(object, is_shared, value);
  if (value > SEM_VALUE_MAX) return with_errno(EINVAL);
  auto& semaphore = laid_out<FabricSemaphore>(object);
  semaphore.state.exchange(value);
  semaphore.is_shared.exchange(is_shared != 0 ? 1 : 0);
  return with_errno(check_semaphore(semaphore));
}

UMA_WRAPPER(int, sem_getvalue, sem_t* object, int* value) {
  if (!in_fabric(object)) return UMA_QUICK_NEXT(sem_getvalue)(object, value);
  *value =
      static_cast<int>(peek(laid_out<FabricSemaphore>(object).state) & ~FabricSemaphore::kAwaited);
  return 0;
}

UMA_WRAPPER(int, sem_post, sem_t* object) {
  return in_fabric(object) ? give_unit(object) : UMA_QUICK_NEXT(sem_post)(object);
}

UMA_WRAPPER(int, sem_wait, sem_t* object) {
  return in_fabric(object) ? take_unit(object, true) : UMA_QUICK_NEXT(sem_wait)(object);
}

UMA_WRAPPER(int, sem_trywait, sem_t* object) {
  return in_fabric(object) ? take_unit(object, false) : UMA_QUICK_NEXT(sem_trywait)(object);
}

UMA_WRAPPER(int, sem_timedwait, sem_t* object, const timespec* time) {
  return in_fabric(object) ? take_unit(object, true, {.time = time})
                           : UMA_QUICK_NEXT(sem_timedwait)(object, time);
}

UMA_WRAPPER(int, sem_clockwait, sem_t* object, clockid_t clock, const timespec* time) {
  return in_fabric(object) ? take_unit(object, true, {clock, time})
                           : UMA_QUICK_NEXT(sem_clockwait)(object, clock, time);
}

}  // namespace uma::lib
