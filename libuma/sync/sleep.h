// What the locks in fabric memory share: a futex that works across nodes, and a way around it.
//
// The kernel wakes only those that map the word as the waker does, so a sleeper also looks at the
// word between naps. Words are reached through plain pointers, so they are as quick as their
// memory, and fail as it does. Every change is an atomic update, which waits even in posted memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "libuma/port/observer.h"
#include "libuma/support/next.h"
#include "libuma/window/window.h"

namespace uma::lib {

using SyncWord = std::atomic<uint32_t>;

// No `time` is no deadline.
struct Deadline {
  clockid_t clock = CLOCK_REALTIME;
  const timespec* time = nullptr;
};

// One thread's wait for one object. It returns error numbers, and keeps errno.
class Sleeper {
 public:
  // `what` is such as "mutex".
  explicit Sleeper(const char* what, Deadline deadline = {}) : what_(what), deadline_(deadline) {}
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper() noexcept(false) {
    if (slept_ != 0 && !will_resume_) end_wait();
  }

  // Naps once, for less if the word is not `value`. Gives 0, EINTR, ETIMEDOUT or EINVAL.
  int nap(const SyncWord& word, uint32_t value);
  // Whether a thread of this node ended the last nap.
  bool was_woken() const { return was_woken_; }
  int64_t nanoseconds_slept() const { return slept_; }
  // The caller is about to wait again, and `uma status --waits` is to show the two as one.
  void expect_to_resume() { will_resume_ = true; }

 private:
  static void end_wait();

  const char* what_;
  Deadline deadline_;
  int64_t slept_ = 0;
  bool was_woken_ = false;
  bool will_resume_ = false;
};

// Gives how many it has woken at once. The word's memory may have been freed.
long wake_sleepers(const SyncWord& word, int count);

// A read that --check knows to be part of a lock.
template <class T>
T peek(const std::atomic<T>& word) {
  const FlaggedAccesses flagged(check::kAtomic);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const T value = word.load();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return value;
}

// Differs between threads, also of other hosts, and is not 0.
uint64_t thread_token();

// Before an object lets another thread go on, and after it has let this one.
void hand_over(const void* object);
void take_over(const void* object);

// Says why on standard error, and gives ENOTSUP.
int refuse_object(const char* what, const void* object, const char* reason);
// 0, unless processes are to share an object that this one has only a cached copy of.
int check_sharing(const char* what, const void* object, bool is_shared);
bool is_mapped_natively(const void* object);

inline bool in_fabric(const volatile void* object) { return touches_window(object, 1); }

// libc's type as libuma's own layout of it.
template <class Layout, class Object>
Layout& laid_out(Object* object) {
  static_assert(sizeof(Layout) <= sizeof(Object) && alignof(Layout) <= alignof(Object));
  return *reinterpret_cast<Layout*>(object);
}

// UMA_NEXT with no call, for wrappers that every lock in the process passes. They must end in a
// jump to it, so that a sanitizer sees the program as the caller.
template <size_t Index>
inline constinit std::atomic<void*> known_definition{nullptr};

template <size_t Index>
[[gnu::always_inline]] inline void* quick_definition() {
  void* found = known_definition<Index>.load(std::memory_order_relaxed);
  if (found == nullptr) [[unlikely]] {
    found = next_definition(Index);
    known_definition<Index>.store(found, std::memory_order_relaxed);
  }
  return found;
}

}  // namespace uma::lib

#define UMA_QUICK_NEXT(name) \
  reinterpret_cast<decltype(&wrap_##name)>(quick_definition<wrapped_index(#name)>())
