// Atomics. The fabric does not care for signs, and moves floating-point values as their bits.
#include <uma/access.h>

#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

// By uma_post_op.
constexpr decltype(&uma_swap_u32) kNarrowUpdates[] = {
    uma_swap_u32, uma_fetch_add_u32, uma_fetch_and_u32, uma_fetch_or_u32, uma_fetch_xor_u32};
constexpr decltype(&uma_swap_u64) kWideUpdates[] = {
    uma_swap_u64, uma_fetch_add_u64, uma_fetch_and_u64, uma_fetch_or_u64, uma_fetch_xor_u64};

// Runs whichever of the two fits the element, on the word that `dest` names on `pe`.
template <class Narrow, class Wide>
void on_word(const Call& call, void* dest, int pe, Narrow narrow, Wide wide) {
  const Runtime& job = runtime(call);
  void* word = job.writable(call, dest, call.element.bytes, job.target(call, pe));
  call.check(call.element.bytes == sizeof(uint32_t) ? narrow(static_cast<uint32_t*>(word))
                                                    : wide(static_cast<uint64_t*>(word)));
}

}  // namespace

void post_update(const Call& call, uma_post_op op, void* dest, Word value, int pe) {
  on_word(
      call, dest, pe, [&](uint32_t* word) { return uma_post_atomic_u32(word, op, value); },
      [&](uint64_t* word) { return uma_post_atomic_u64(word, op, value); });
}

Word fetch_update(const Call& call, uma_post_op op, void* dest, Word value, int pe) {
  uint32_t narrow = 0;
  uint64_t wide = 0;
  on_word(
      call, dest, pe, [&](uint32_t* word) { return kNarrowUpdates[op](word, value, &narrow); },
      [&](uint64_t* word) { return kWideUpdates[op](word, value, &wide); });
  return narrow | wide;
}

Word atomic_compare_swap(const Call& call, void* dest, Word expected, Word value, int pe) {
  uint32_t narrow = 0;
  uint64_t wide = 0;
  on_word(
      call, dest, pe,
      [&](uint32_t* word) { return uma_compare_swap_u32(word, expected, value, &narrow); },
      [&](uint64_t* word) { return uma_compare_swap_u64(word, expected, value, &wide); });
  return narrow | wide;
}

Word atomic_fetch(const Call& call, const void* source, int pe) {
  const Runtime& job = runtime(call);
  return load_word(call, job.readable(call, source, call.element.bytes, job.target(call, pe)));
}

Word load_word(const Call& call, const void* word) {
  const auto load = [&]<class T>(uma_status (*acquire)(const T*, T*)) {
    T value = 0;
    call.check(acquire(static_cast<const T*>(word), &value));
    return Word(value);
  };
  if (call.element.bytes == sizeof(uint16_t)) return load(uma_load_acquire_u16);
  if (call.element.bytes == sizeof(uint32_t)) return load(uma_load_acquire_u32);
  return load(uma_load_acquire_u64);
}

}  // namespace uma::shmem
