// The calls on one word: atomics, release stores, acquire loads and waits.
#include <sched.h>
#include <uma/access.h>

#include <cstdio>
#include <functional>

#include "libuma/src/api/api.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/memory/transfer.h"
#include "libuma/src/port/waiting.h"
#include "libuma/src/progress.h"

using namespace uma;
using namespace uma::lib;

namespace {

// A wait polls: at once for this long, and then with naps that grow with the time it has waited.
constexpr Duration kEagerWait = 100us;
constexpr Duration kLongestNap = 2ms;

uma_status require_aligned(const void* word, size_t bytes) {
  if (VirtualAddress::of(word).value % bytes == 0) return UMA_OK;
  return fail(UMA_ERROR_MISALIGNED, "%p is not aligned to %zu", word, bytes);
}

uma_status update(void* word, AtomicOp op, size_t bytes, const void* operand, const void* expected,
                  void* old) {
  return with_session([&](Session& session) {
    UMA_TRY(require_aligned(word, bytes));
    std::array<std::byte, kMaxAtomicBytes> seen{};
    UMA_TRY(atomic(session, VirtualAddress::of(word), op, bytes, operand, expected, seen.data()));
    return old != nullptr ? transfer(session, old, seen.data(), bytes, Completion::kWait) : UMA_OK;
  });
}

uma_status store_release(void* word, const void* value, size_t bytes) {
  UMA_TRY(require_aligned(word, bytes));
  UMA_TRY(uma_fence_release());
  const inspect::Flagged flag(check::kAtomic);
  return uma_copy(word, value, bytes);
}

uma_status load_flag(const void* word, void* value, size_t bytes) {
  UMA_TRY(require_aligned(word, bytes));
  const inspect::Flagged flag(check::kAtomic);
  return uma_copy(value, word, bytes);
}

uma_status load_acquire(const void* word, void* value, size_t bytes) {
  UMA_TRY(load_flag(word, value, bytes));
  return uma_fence_acquire();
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

template <class Word>
std::string describe_wait(const void* word, uma_compare compare, Word value, Word seen) {
  constexpr const char* kSigns[] = {"==", "!=", "<", "<=", ">", ">="};
  char address[24];
  std::snprintf(address, sizeof address, "%p", word);
  return std::string("for the word at ") + address + " to be " + kSigns[compare] + " " +
         std::to_string(value) + "; it is " + std::to_string(seen);
}

// Reads the word into `seen` until `order` says that it compares as wanted.
uma_status wait(const void* word, void* seen, size_t bytes, uma_compare compare,
                uint64_t timeout_ns, const std::function<std::strong_ordering()>& order,
                const std::function<std::string()>& describe) {
  return with_session([&](Session& session) {
    Waiting waiting(session.port());
    for (const TimePoint start = Clock::now();;) {
      const Duration waited = Clock::now() - start;
      UMA_TRY(load_flag(word, seen, bytes));
      if (holds(order(), compare)) return uma_fence_acquire();
      UMA_TRY(session.port().check());
      if (static_cast<uint64_t>(waited / 1ns) >= timeout_ns) {
        return fail(UMA_ERROR_TIMEOUT, "the word at %p did not get the wanted value in %.3f s",
                    word, to_seconds(waited));
      }
      make_progress();
      if (waited < kEagerWait) {
        sched_yield();
      } else {
        if (waiting.is_due()) waiting.say("%s", describe().c_str());
        std::this_thread::sleep_for(std::min(waited / 8, kLongestNap));
      }
    }
  });
}

template <class Word>
uma_status wait(const Word* word, uma_compare compare, Word value, uint64_t timeout_ns,
                Word* seen) {
  Word last{};
  const uma_status status = wait(
      word, &last, sizeof last, compare, timeout_ns, [&] { return last <=> value; },
      [&] { return describe_wait(word, compare, value, last); });
  if (seen != nullptr && (status == UMA_OK || status == UMA_ERROR_TIMEOUT)) *seen = last;
  return status;
}

template <class Word>
constexpr AtomicOp kMin = std::is_signed_v<Word> ? AtomicOp::kMinSigned : AtomicOp::kMinUnsigned;
template <class Word>
constexpr AtomicOp kMax = std::is_signed_v<Word> ? AtomicOp::kMaxSigned : AtomicOp::kMaxUnsigned;

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type.
#define UMA_DEFINE_UPDATE(function, type, op)                   \
  uma_status function(type* ptr, type value, type* old) {       \
    return update(ptr, op, sizeof value, &value, nullptr, old); \
  }
#define UMA_DEFINE_COMPARE_SWAP(function, type)                                           \
  uma_status function(type* ptr, type expected, type desired, type* old) {                \
    return update(ptr, AtomicOp::kCompareSwap, sizeof desired, &desired, &expected, old); \
  }
#define UMA_DEFINE_WORD_CALLS(name, type)                                      \
  UMA_DEFINE_UPDATE(uma_fetch_add_##name, type, AtomicOp::kAdd)                \
  UMA_DEFINE_UPDATE(uma_fetch_and_##name, type, AtomicOp::kAnd)                \
  UMA_DEFINE_UPDATE(uma_fetch_or_##name, type, AtomicOp::kOr)                  \
  UMA_DEFINE_UPDATE(uma_fetch_xor_##name, type, AtomicOp::kXor)                \
  UMA_DEFINE_UPDATE(uma_fetch_min_##name, type, kMin<type>)                    \
  UMA_DEFINE_UPDATE(uma_fetch_max_##name, type, kMax<type>)                    \
  UMA_DEFINE_UPDATE(uma_swap_##name, type, AtomicOp::kSwap)                    \
  UMA_DEFINE_COMPARE_SWAP(uma_compare_swap_##name, type)                       \
  uma_status uma_store_release_##name(type* ptr, type value) {                 \
    return store_release(ptr, &value, sizeof value);                           \
  }                                                                            \
  uma_status uma_load_acquire_##name(const type* ptr, type* value) {           \
    return load_acquire(ptr, value, sizeof *value);                            \
  }                                                                            \
  uma_status uma_wait_##name(const type* ptr, uma_compare compare, type value, \
                             uint64_t timeout_ns, type* seen) {                \
    return wait(ptr, compare, value, timeout_ns, seen);                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

UMA_FOR_EACH_INTEGER(UMA_DEFINE_WORD_CALLS)
UMA_DEFINE_UPDATE(uma_fetch_add_f32, float, AtomicOp::kFloatAdd)
UMA_DEFINE_UPDATE(uma_fetch_add_f64, double, AtomicOp::kFloatAdd)
UMA_DEFINE_COMPARE_SWAP(uma_compare_swap_u128, uma_u128)
