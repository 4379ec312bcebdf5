// The calls on one word: atomics, release stores, acquire loads and waits.
#include <uma/access.h>

#include "libuma/device/flags.h"
#include "libuma/device/transfer.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

namespace {

uma_status update(void* word, AtomicOp op, size_t bytes, const void* operand, const void* expected,
                  void* old) {
  return with_process([&](Process& process) {
    UMA_TRY(check_aligned(word, bytes));
    std::array<std::byte, kMaxAtomicBytes> seen{};
    UMA_TRY(atomic(process, VirtualAddress::of(word), op, bytes, operand, expected, seen.data()));
    return old != nullptr ? copy(process, old, seen.data(), bytes) : UMA_OK;
  });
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
#define UMA_DEFINE_WORD_CALLS(name, type)                                                     \
  UMA_DEFINE_UPDATE(uma_fetch_add_##name, type, AtomicOp::kAdd)                               \
  UMA_DEFINE_UPDATE(uma_fetch_and_##name, type, AtomicOp::kAnd)                               \
  UMA_DEFINE_UPDATE(uma_fetch_or_##name, type, AtomicOp::kOr)                                 \
  UMA_DEFINE_UPDATE(uma_fetch_xor_##name, type, AtomicOp::kXor)                               \
  UMA_DEFINE_UPDATE(uma_fetch_min_##name, type, kMin<type>)                                   \
  UMA_DEFINE_UPDATE(uma_fetch_max_##name, type, kMax<type>)                                   \
  UMA_DEFINE_UPDATE(uma_swap_##name, type, AtomicOp::kSwap)                                   \
  UMA_DEFINE_COMPARE_SWAP(uma_compare_swap_##name, type)                                      \
  uma_status uma_store_release_##name(type* ptr, type value) {                                \
    return with_process(                                                                      \
        [&](Process& process) { return store_release(process, ptr, &value, sizeof value); }); \
  }                                                                                           \
  uma_status uma_load_acquire_##name(const type* ptr, type* value) {                          \
    return with_process(                                                                      \
        [&](Process& process) { return load_acquire(process, ptr, value, sizeof *value); });  \
  }                                                                                           \
  uma_status uma_wait_##name(const type* ptr, uma_compare compare, type value,                \
                             uint64_t timeout_ns, type* seen) {                               \
    return with_process([&](Process& process) {                                               \
      return wait_for_word(process, ptr, compare, value, timeout_ns, seen);                   \
    });                                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

UMA_FOR_EACH_INTEGER(UMA_DEFINE_WORD_CALLS)
UMA_DEFINE_UPDATE(uma_fetch_add_f32, float, AtomicOp::kFloatAdd)
UMA_DEFINE_UPDATE(uma_fetch_add_f64, double, AtomicOp::kFloatAdd)
UMA_DEFINE_COMPARE_SWAP(uma_compare_swap_u128, uma_u128)
