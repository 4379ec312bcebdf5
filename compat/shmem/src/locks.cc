// Locks: a queue through the PEs' own copies of the lock word, so that each waits on local memory.
#include <uma/access.h>

#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

// A PE is named by its number plus one, so a lock that nobody wants is all zero.
struct LockWord {
  uint32_t last;  // in the queue; only PE 0's copy is used
  uint32_t link;  // the PE behind this one, and the two bits below
};
static_assert(sizeof(LockWord) == sizeof(long));
constexpr uint32_t kQueued = 1U << 30;  // which keeps this PE's other threads out
constexpr uint32_t kGranted = 1U << 31;
constexpr uint32_t kNextMask = kQueued - 1;

class QueueLock {
 public:
  QueueLock(const Call& call, long* lock)
      : call_(call),
        lock_(lock),
        own_name_(runtime(call).own + 1),
        last_(&copy_of(1).last),
        link_(&copy_of(own_name_).link) {}

  void set() const {
    while (!replace(link_, 0, kQueued)) await_link(UMA_EQ, 0);
    uint32_t before = 0;
    call_.check(uma_swap_u32(last_, own_name_, &before));
    if (before != 0) {
      mark(before, own_name_);
      await_link(UMA_GE, kGranted);
    }
    call_.check(uma_fence_acquire());
  }

  bool try_set() const {
    if (!replace(link_, 0, kQueued)) return false;
    const bool taken = replace(last_, 0, own_name_);
    call_.check(taken ? uma_fence_acquire() : uma_swap_u32(link_, 0, nullptr));
    return taken;
  }

  void clear() const {
    uint32_t link = 0;
    call_.check(uma_load_acquire_u32(link_, &link));
    if ((link & kQueued) == 0) {
      call_.fail("this PE does not hold the lock at %p", static_cast<void*>(lock_));
    }
    finish_nonblocking(call_);
    call_.check(uma_fence_release());
    // If the queue cannot be emptied, another PE has joined it and is about to say so.
    if ((link & kNextMask) == 0 && !replace(last_, own_name_, 0)) link = await_link(UMA_NE, link);
    call_.check(uma_swap_u32(link_, 0, nullptr));
    if ((link & kNextMask) != 0) mark(link & kNextMask, kGranted);
  }

 private:
  LockWord& copy_of(uint32_t name) const {
    const Runtime& job = runtime(call_);
    if (name > static_cast<uint32_t>(job.size)) {
      call_.fail("the lock at %p did not start as 0 on every PE", static_cast<void*>(lock_));
    }
    return *reinterpret_cast<LockWord*>(
        job.writable(call_, lock_, sizeof *lock_, static_cast<int>(name - 1)));
  }

  bool replace(uint32_t* word, uint32_t expected, uint32_t desired) const {
    uint32_t old = 0;
    call_.check(uma_compare_swap_u32(word, expected, desired, &old));
    return old == expected;
  }

  void mark(uint32_t name, uint32_t bits) const {
    call_.check(uma_fetch_or_u32(&copy_of(name).link, bits, nullptr));
  }

  uint32_t await_link(uma_compare compare, uint32_t value) const {
    uint32_t seen = 0;
    call_.check(uma_wait_u32(link_, compare, value, UMA_FOREVER, &seen));
    return seen;
  }

  const Call& call_;
  long* lock_;
  uint32_t own_name_;
  uint32_t* last_;
  uint32_t* link_;
};

}  // namespace

void set_lock(const Call& call, long* lock) { QueueLock(call, lock).set(); }
int test_lock(const Call& call, long* lock) { return QueueLock(call, lock).try_set() ? 0 : 1; }
void clear_lock(const Call& call, long* lock) { QueueLock(call, lock).clear(); }

}  // namespace uma::shmem
