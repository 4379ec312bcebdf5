#include "libuma/device/flags.h"

#include <sched.h>

#include "libuma/device/fences.h"
#include "libuma/device/progress.h"
#include "libuma/device/transfer.h"
#include "libuma/device/word_waits.h"
#include "libuma/port/waiting.h"
#include "libuma/support/arguments.h"

namespace uma::lib {
namespace {

// A wait polls: at once for this long, and then with naps that grow with the time it has waited.
constexpr Duration kEagerWait = 100us;
constexpr Duration kLongestPollNap = 2ms;
// Beyond a few, pollers take turns, so that together they leave the node time for the write that
// they wait for.
constexpr unsigned kFewPollers = 8;
constexpr Duration kTurn = 40us;

class Poller {
 public:
  explicit Poller(Process& process)
      : pollers_(process.pollers()), scheduler_(process.observer().scheduler()) {
    ++pollers_;
  }
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { --pollers_; }

  void pause(Duration waited) const {
    const unsigned crowd = std::max(pollers_.load(), kFewPollers) - kFewPollers;
    if (waited < kEagerWait && crowd == 0) {
      sched_yield();
      return;
    }
    const Duration nap = std::max(std::min(waited / 8, kLongestPollNap), crowd * kTurn);
    scheduler_ != nullptr ? scheduler_->nap(nap) : std::this_thread::sleep_for(nap);
  }

 private:
  std::atomic<unsigned>& pollers_;
  check::Scheduler* scheduler_;
};

uma_status load_flag(Process& process, const void* word, void* value, size_t bytes) {
  UMA_TRY(check_aligned(word, bytes));
  const FlaggedAccesses flag(check::kAtomic | check::kAcquires);
  return copy(process, value, word, bytes);
}

void acquire_for_flag(Process& process) {
  const FlaggedAccesses flag(check::kAtomic);
  acquire(process);
}

bool holds(std::strong_ordering order, uma_compare compare) {
  switch (compare) {
    case UMA_EQ:
      return order == 0;
    case UMA_NE:
      return order != 0;
    case UMA_LT:
      return order < 0;
    case UMA_LE:
      return order <= 0;
    case UMA_GT:
      return order > 0;
    case UMA_GE:
      return order >= 0;
  }
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, "there is no comparison " + std::to_string(compare));
}

}  // namespace

Predicate predicate_of(uma_compare compare, uint64_t bound) {
  using check::Operation;
  if (compare == UMA_NE) return {Operation::kDiffers, bound};
  if (compare == UMA_GE || compare == UMA_GT)
    return {Operation::kAtLeast, compare == UMA_GT ? bound + 1 : bound};
  if (compare == UMA_LE || compare == UMA_LT)
    return {Operation::kAtMost, compare == UMA_LT ? bound - 1 : bound};
  return {};
}

uma_status store_release(Process& process, void* word, const void* value, size_t bytes) {
  UMA_TRY(check_aligned(word, bytes));
  const FlaggedAccesses flag(check::kAtomic | check::kReleases);
  UMA_TRY(release(process));
  return copy(process, word, value, bytes);
}

uma_status load_acquire(Process& process, const void* word, void* value, size_t bytes) {
  UMA_TRY(load_flag(process, word, value, bytes));
  if (process.observer().sees_accesses())
    note_load(process, VirtualAddress::of(word), bytes_at(value, bytes));
  acquire_for_flag(process);
  return UMA_OK;
}

uma_status wait_until(Process& process, const void* word, void* seen, size_t bytes,
                      const Condition& condition, uint64_t timeout_ns) {
  constexpr const char* kSigns[] = {"==", "!=", "<", "<=", ">", ">="};
  const Poller poller(process);
  Waiting waiting(process.port());
  for (const check::Stopwatch stopwatch(process.observer().scheduler());;) {
    const Duration waited = stopwatch.elapsed();
    {
      const Scoped asked(access_context.predicate, &condition.predicate);
      UMA_TRY(load_flag(process, word, seen, bytes));
    }
    if (holds(condition.order(), condition.compare)) break;
    UMA_TRY(process.port().check());
    if (static_cast<uint64_t>(waited / 1ns) >= timeout_ns) {
      return fail(UMA_ERROR_TIMEOUT, "the word at %p did not get the wanted value in %.3f s", word,
                  to_seconds(waited));
    }
    make_progress();
    if (waited >= kEagerWait && waiting.is_due()) {
      waiting.say("for the word at %p to be %s %s; it is %s", word, kSigns[condition.compare],
                  condition.wanted().c_str(), condition.seen().c_str());
    }
    poller.pause(waited);
  }
  acquire_for_flag(process);
  return UMA_OK;
}

}  // namespace uma::lib
