/* Explicit access: copies, atomics, fences and waits. They take any pointers and never trap. */
#ifndef UMA_ACCESS_H
#define UMA_ACCESS_H

#include <stddef.h>
#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Done on return, whatever the mode. The ranges may overlap. */
UMA_API uma_status uma_copy(void* dst, const void* src, size_t bytes);
UMA_API uma_status uma_memset(void* dst, int value, size_t bytes);
/* Posted, whatever the mode; `src` is reusable on return. */
UMA_API uma_status uma_put(void* dst, const void* src, size_t bytes);

typedef enum uma_signal_op { UMA_SIGNAL_SET = 0, UMA_SIGNAL_ADD = 1 } uma_signal_op;

/* A put, then an update of *signal that nobody sees before the data, and that is left out if the
   data cannot be stored. Up to 64 KiB, both are posted when they have one home node. */
UMA_API uma_status uma_put_signal(void* dst, const void* src, size_t bytes, uint64_t* signal,
                                  uint64_t value, uma_signal_op op);
/* A put in which *counter rises by the bytes that have landed, packet by packet. */
UMA_API uma_status uma_put_counted(void* dst, const void* src, size_t bytes, uint64_t* counter);

/* Fences cover the whole process. A failed write is returned to the thread or stream that posted
   it. A host thread's is also returned to the first other host thread that asks before it. */

/* Posted writes before it land before later writes to the same GPU. It does not wait. */
UMA_API uma_status uma_fence(void);
/* Waits until all posted writes have landed, and returns the first that failed. */
UMA_API uma_status uma_quiet(void);
/* PTX fence.release.sys: earlier writes are seen by whoever sees a later one. */
UMA_API uma_status uma_fence_release(void);
/* PTX fence.acquire.sys: later reads see what was released before an earlier read's value. */
UMA_API uma_status uma_fence_acquire(void);

/* The calls below need naturally aligned pointers, and are done on return. `old` may be NULL.
   The atomics are PTX atom.relaxed.sys: they do not complete earlier posted writes. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define UMA_FOR_EACH_INTEGER(X) \
  X(u8, uint8_t)                \
  X(u16, uint16_t)              \
  X(u32, uint32_t) X(u64, uint64_t) X(i8, int8_t) X(i16, int16_t) X(i32, int32_t) X(i64, int64_t)

typedef enum uma_compare {
  UMA_EQ = 0,
  UMA_NE = 1,
  UMA_LT = 2,
  UMA_LE = 3,
  UMA_GT = 4,
  UMA_GE = 5
} uma_compare;

#define UMA_FOREVER UINT64_MAX

/* uma_fetch_add_u64, uma_wait_i32 and so on.
   uma_compare_swap stores `desired` if the word was `expected`; *old tells whether it was.
   uma_store_release and uma_load_acquire are PTX st.release.sys and ld.acquire.sys.
   uma_wait acquires once `*ptr compare value` holds, or gives UMA_ERROR_TIMEOUT; `seen`, which may
   be NULL, gets the last value read. */
#define UMA_DECLARE_WORD_CALLS(name, type)                                                       \
  UMA_API uma_status uma_fetch_add_##name(type* ptr, type value, type* old);                     \
  UMA_API uma_status uma_fetch_and_##name(type* ptr, type value, type* old);                     \
  UMA_API uma_status uma_fetch_or_##name(type* ptr, type value, type* old);                      \
  UMA_API uma_status uma_fetch_xor_##name(type* ptr, type value, type* old);                     \
  UMA_API uma_status uma_fetch_min_##name(type* ptr, type value, type* old);                     \
  UMA_API uma_status uma_fetch_max_##name(type* ptr, type value, type* old);                     \
  UMA_API uma_status uma_swap_##name(type* ptr, type value, type* old);                          \
  UMA_API uma_status uma_compare_swap_##name(type* ptr, type expected, type desired, type* old); \
  UMA_API uma_status uma_store_release_##name(type* ptr, type value);                            \
  UMA_API uma_status uma_load_acquire_##name(const type* ptr, type* value);                      \
  UMA_API uma_status uma_wait_##name(const type* ptr, uma_compare compare, type value,           \
                                     uint64_t timeout_ns, type* seen);
UMA_FOR_EACH_INTEGER(UMA_DECLARE_WORD_CALLS)
#undef UMA_DECLARE_WORD_CALLS
/* NOLINTEND(bugprone-macro-parentheses) */

UMA_API uma_status uma_fetch_add_f32(float* ptr, float value, float* old);
UMA_API uma_status uma_fetch_add_f64(double* ptr, double value, double* old);

typedef struct __attribute__((aligned(16))) uma_u128 {
  uint64_t low;
  uint64_t high;
} uma_u128;

UMA_API uma_status uma_compare_swap_u128(uma_u128* ptr, uma_u128 expected, uma_u128 desired,
                                         uma_u128* old);

#ifdef __cplusplus
}
#endif
#endif
