// A program takes locks far more often than it touches the fabric. So the process keeps vector
// clocks of its own, which count only logged events, and leaves out each edge that moves none.
#include "libuma/inspect/thread_order.h"

#include <array>
#include <atomic>
#include <bit>

#include "libuma/inspect/accesses.h"
#include "libuma/inspect/log.h"

namespace uma::lib::inspect {
namespace {

using check::Kind;

// Any other agent has no clock, and all of its edges are logged.
constexpr uint32_t kClockedThreads = 128;
// Objects with one hash count as one, which can hide a race and cannot invent one.
constexpr size_t kKeys = 4096;
constexpr size_t kRememberedStamps = 32;

// An array of atomics this large is more than Clang will initialize as it compiles.
struct Clock {
  std::atomic_ref<uint64_t> operator[](uint32_t thread) const {
    return std::atomic_ref(counts[thread]);
  }

  mutable std::array<uint64_t, kClockedThreads> counts;
};

// Each changes only after the signal that it stands for has been logged.
struct Key {
  Clock clock;
  std::atomic<uint64_t> stamp;  // of the last signal by an agent with no clock; all differ
  std::atomic<bool> is_signalled;
};

// It goes to the next thread with that number, as the checker's does.
struct Thread {
  Clock clock;
  std::array<uint64_t, kRememberedStamps> stamps;
};

// Only the pages that are used take memory.
constinit std::array<Key, kKeys> keys{};
constinit std::array<Thread, kClockedThreads> threads{};
constinit std::atomic<uint32_t> threads_with_news{0};  // none from here on has any
constinit std::atomic<uint64_t> last_stamp{0};

size_t index_of(const void* object) {
  return check::key_of(object) * 0x9E37'79B9'7F4A'7C15 >> (64 - std::countr_zero(kKeys));
}

template <class Number>
void raise_to(auto&& number, Number least) {
  for (Number now = number; now < least && !number.compare_exchange_weak(now, least);) {
  }
}

bool covers(const Clock& clock, const Clock& other) {
  for (uint32_t index = 0, count = threads_with_news; index < count; ++index) {
    if (other[index] > clock[index]) return false;
  }
  return true;
}

void merge(Clock& clock, const Clock& other) {
  for (uint32_t index = 0, count = threads_with_news; index < count; ++index)
    raise_to(clock[index], other[index].load());
}

Thread* clocked_thread() {
  if (access_context.agent.actor != check::Actor::kThread) return nullptr;
  const uint32_t number = thread_number();
  return number < kClockedThreads ? &threads[number] : nullptr;
}

void log_edge(Kind kind, const Key& key) {
  forget_last_read(kind);
  append({.kind = kind,
          .space = check::Space::kHost,
          .flags = check::kAmongThreads,
          .address = check::key_of(&key)});
}

}  // namespace

void count_news(uint32_t thread) {
  if (thread >= kClockedThreads) return;
  raise_to(threads_with_news, thread + 1);
  ++threads[thread].clock[thread];
}

void hand_over(const void* object, const void* caller) {
  if (!has_thread_number() && access_context.agent.actor == check::Actor::kThread) return;
  Key& key = keys[index_of(object)];
  const Thread* thread = clocked_thread();
  if (thread != nullptr && covers(key.clock, thread->clock)) return;
  if (is_called_by_runtime(caller)) return;
  log_edge(Kind::kSignal, key);
  key.is_signalled = true;
  if (thread != nullptr) {
    merge(key.clock, thread->clock);
  } else {
    key.stamp = ++last_stamp;
  }
}

void take_over(const void* object, const void* caller) {
  const size_t index = index_of(object);
  const Key& key = keys[index];
  if (!key.is_signalled) return;
  // UMA's own threads must not be given numbers.
  if (!has_thread_number() && is_called_by_runtime(caller)) return;
  Thread* thread = clocked_thread();
  const uint64_t stamp = key.stamp;
  const bool is_stamp_new =
      thread != nullptr && stamp != 0 && thread->stamps[index % kRememberedStamps] != stamp;
  if (thread != nullptr && !is_stamp_new && covers(thread->clock, key.clock)) return;
  if (is_called_by_runtime(caller)) return;
  // First, so that the clock has nothing that was signalled after the observation.
  if (thread != nullptr) merge(thread->clock, key.clock);
  log_edge(Kind::kObserve, key);
  if (!is_stamp_new) return;
  thread->stamps[index % kRememberedStamps] = stamp;
  count_news(thread_number());
}

}  // namespace uma::lib::inspect
