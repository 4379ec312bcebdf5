/* Cases for `uma run --check` and `--shake` that only OpenSHMEM's specification makes wrong. */
#include <shmem.h>
#include <unistd.h>

#include "tests/check/pairs.h"

enum { kCount = 32 };

static int own;
static int peer;

static long* new_block(long value) {
  long* block = shmem_malloc(kCount * sizeof(long));
  for (int i = 0; i < kCount; ++i) block[i] = value;
  shmem_barrier_all();
  return block;
}

CASE(early_use_of_a_get) {
  const long* source = new_block(5);
  volatile long* dest = new_block(0);
  shmem_long_get_nbi((long*)dest, source, 1, peer);
  is_fixed ? shmem_quiet() : shmem_fence();
  expect(*dest == 5);
}

CASE(early_use_of_an_atomic) {
  long* counter = new_block(5);
  volatile long* old = new_block(0);
  shmem_long_atomic_fetch_add_nbi((long*)old, counter, 1, peer);
  if (is_fixed) shmem_quiet();
  expect(*old == 5);
}

CASE(early_reuse_of_a_source) {
  volatile long* source = new_block(5);
  volatile long* dest = new_block(0);
  shmem_long_put_nbi((long*)dest, (long*)source, 1, peer);
  if (is_fixed) shmem_quiet();
  *source = 6;
  shmem_barrier_all();
  expect(*dest == 5);
}

CASE(sync_for_a_barrier) {
  volatile long* dest = new_block(0);
  shmem_long_p((long*)dest, 5, peer);
  if (is_fixed) shmem_quiet();
  shmem_sync_all();
  (void)*dest;
}

CASE(block_overrun) {
  long* first = shmem_calloc(kCount, sizeof(long));
  const volatile long* second = shmem_calloc(kCount, sizeof(long));
  shmem_long_atomic_set(first + (is_fixed ? kCount - 1 : kCount + 8), 1, peer); /* overrun */
  shmem_barrier_all();
  expect(second[8] == 0);
}

CASE(freed_block) {
  long* block = shmem_realloc(new_block(5), sizeof(long) * 2 * kCount);
  if (!is_fixed) shmem_free(block);
  shmem_barrier_all();
  expect(shmem_long_g(block, peer) == 5);
  if (is_fixed) shmem_free(block);
}

CASE(new_block_is_read) {
  const volatile long* block =
      is_fixed ? shmem_calloc(1, sizeof(long)) : shmem_malloc(sizeof(long));
  expect(*block == (is_fixed ? 0 : -1));
}

/* No quiet: an answer shows that the source was read, and a spin must not wait for ever. */
CASE(answered_puts) {
  long* source = new_block(0);
  long* dest = new_block(0);
  uint64_t* signals = shmem_calloc(2, sizeof(uint64_t));
  for (uint64_t round = 1; round <= 3; ++round) {
    if (own == 0) {
      for (int i = 0; i < kCount; ++i) source[i] = (long)round;
      shmem_long_put_signal_nbi(dest, source, kCount, signals, round, SHMEM_SIGNAL_SET, peer);
      while (*(volatile uint64_t*)&signals[1] != round) usleep(100);
    } else {
      shmem_uint64_wait_until(signals, SHMEM_CMP_GE, round);
      expect(dest[kCount - 1] == (long)round);
      shmem_uint64_atomic_inc(&signals[1], peer);
    }
  }
}

CASE(fenced_puts) {
  const long* source = new_block(5);
  long* dest = new_block(0);
  long* flag = new_block(0);
  shmem_long_put_nbi(dest, source, kCount, peer);
  shmem_fence();
  shmem_long_p(flag, 1, peer);
  shmem_long_wait_until(flag, SHMEM_CMP_EQ, 1);
  expect(dest[kCount - 1] == 5);
}

int main(int argc, char** argv) {
  static const struct entry cases[] = {ENTRY(early_use_of_a_get),
                                       ENTRY(early_use_of_an_atomic),
                                       ENTRY(early_reuse_of_a_source),
                                       ENTRY(sync_for_a_barrier),
                                       ENTRY(block_overrun),
                                       ENTRY(freed_block),
                                       ENTRY(new_block_is_read),
                                       ENTRY(answered_puts),
                                       ENTRY(fenced_puts),
                                       {NULL, NULL}};
  if (argc < 2) return 2;
  shmem_init();
  own = shmem_my_pe();
  peer = 1 - own;
  run_cases(cases, argv, shmem_barrier_all);
  shmem_finalize();
  return 0;
}
