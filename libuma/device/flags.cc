#include "libuma/device/flags.h"

#include <sched.h>

#include "libuma/device/fences.h"
#include "libuma/device/progress.h"
#include "libuma/device/transfer.h"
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
  explicit Poller(Process& process) : pollers_(process.pollers()) { ++pollers_; }
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { --pollers_; }

  void pause(Duration waited) const {
    const unsigned crowd = std::max(pollers_.load(), kFewPollers) - kFewPollers;
    if (waited < kEagerWait && crowd == 0) {
      sched_yield();
    } else {
      std::this_thread::sleep_for(std::max(std::min(waited / 8, kLongestPollNap), crowd * kTurn));
    }
  }

 private:
  std::atomic<unsigned>& pollers_;
};

uma_status load_flag(Process& process, const void* word, void* value, size_t bytes) {
  UMA_TRY(check_aligned(word, bytes));
  const FlaggedAccesses flag(check::kAtomic);
  return copy(process, value, word, bytes);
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

uma_status store_release(Process& process, void* word, const void* value, size_t bytes) {
  UMA_TRY(check_aligned(word, bytes));
  UMA_TRY(release(process));
  const FlaggedAccesses flag(check::kAtomic);
  return copy(process, word, value, bytes);
}

uma_status load_acquire(Process& process, const void* word, void* value, size_t bytes) {
  UMA_TRY(load_flag(process, word, value, bytes));
  acquire(process);
  return UMA_OK;
}

uma_status wait_until(Process& process, const void* word, void* seen, size_t bytes,
                      const Condition& condition, uint64_t timeout_ns) {
  constexpr const char* kSigns[] = {"==", "!=", "<", "<=", ">", ">="};
  const Poller poller(process);
  Waiting waiting(process.port());
  for (const TimePoint start = Clock::now();;) {
    const Duration waited = Clock::now() - start;
    UMA_TRY(load_flag(process, word, seen, bytes));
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
  acquire(process);
  return UMA_OK;
}

}  // namespace uma::lib
