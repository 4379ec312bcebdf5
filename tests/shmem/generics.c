/* Every C11 generic once, beside macros that programs commonly have. Returns a failed line, or 0.
 */
#define p broken
#define put broken
#define uint broken
#include <shmem.h>
#include <stdatomic.h>

#define CHECK(condition) \
  if (!(condition)) return __LINE__

static int access_remotely(shmem_ctx_t ctx, int next) {
  static short shorts[8];
  static uint64_t signal;
  const short values[] = {1, 2};
  short back[8] = {0};
  shmem_p(&shorts[0], -3, next);
  shmem_put(ctx, &shorts[1], values, 1, next);
  shmem_put_nbi(&shorts[2], &values[1], 1, next);
  shmem_iput(&shorts[3], values, 2, 1, 2, next);
  shmem_put_signal(&shorts[6], values, 1, &signal, 4, SHMEM_SIGNAL_SET, next);
  shmem_fence();
  shmem_put_signal_nbi(ctx, &shorts[7], values, 1, &signal, 1, SHMEM_SIGNAL_ADD, next);
  shmem_wait_until(&signal, SHMEM_CMP_EQ, 5);
  shmem_barrier_all();
  CHECK(shmem_g(ctx, (const short*)shorts, next) == -3);
  shmem_get(back, &shorts[1], 2, next);
  shmem_get_nbi(ctx, &back[2], &shorts[6], 2, next);
  shmem_iget(&back[4], &shorts[3], 1, 2, 2, next);
  shmem_ctx_quiet(ctx);
  CHECK(back[0] == 1 && back[1] == 2 && back[2] == 1 && back[3] == 1 && back[4] == 1 &&
        back[5] == 2);
  return 0;
}

static int update(shmem_ctx_t ctx, int next) {
  static int32_t word;
  static double real;
  int32_t old[8];
  shmem_atomic_set(&word, 1, next);
  shmem_fence();
  shmem_atomic_add(ctx, &word, 4, next);
  shmem_atomic_inc(&word, next);
  shmem_quiet();
  CHECK(shmem_atomic_fetch_add(&word, -7, next) == 6);
  CHECK(shmem_atomic_fetch_inc(ctx, &word, next) == -1);
  CHECK(shmem_atomic_compare_swap(&word, 0, 12, next) == 0);
  CHECK(shmem_atomic_fetch_and(&word, 6, next) == 12);
  CHECK(shmem_atomic_fetch_or(&word, 5, next) == 4);
  CHECK(shmem_atomic_fetch_xor(&word, 3, next) == 5);
  shmem_atomic_and(&word, 3, next);
  shmem_fence();
  shmem_atomic_or(&word, 10, next);
  shmem_fence();
  shmem_atomic_xor(&word, 9, next);
  shmem_quiet();
  shmem_atomic_fetch_nbi(&old[0], &word, next);
  shmem_atomic_swap_nbi(ctx, &old[1], &word, 7, next);
  shmem_atomic_compare_swap_nbi(&old[2], &word, 7, 8, next);
  shmem_atomic_fetch_inc_nbi(&old[3], &word, next);
  shmem_atomic_fetch_add_nbi(&old[4], &word, 2, next);
  shmem_atomic_fetch_and_nbi(&old[5], &word, 6, next);
  shmem_atomic_fetch_or_nbi(&old[6], &word, 6, next);
  shmem_atomic_fetch_xor_nbi(&old[7], &word, 3, next);
  shmem_quiet();
  const int32_t expected[] = {3, 3, 7, 8, 9, 11, 2, 6};
  for (int i = 0; i < 8; ++i) CHECK(old[i] == expected[i]);

  /* The deprecated names. */
  CHECK(shmem_fadd(&word, 2, next) == 5 && shmem_finc(&word, next) == 7);
  shmem_add(&word, 2, next);
  shmem_inc(&word, next);
  shmem_quiet();
  CHECK(shmem_cswap(&word, 0, 1, next) == 11 && shmem_atomic_fetch(&word, next) == 11);
  shmem_set(&real, 0.5, next);
  shmem_quiet();
  CHECK(shmem_swap(&real, 1.5, next) == 0.5 && shmem_atomic_swap(&real, 2.5, next) == 1.5);
  CHECK(shmem_fetch(&real, next) == 2.5);
  static size_t count;
  CHECK(shmem_finc(&count, next) == 0 && shmem_size_fetch(&count, next) == 1);
  return 0;
}

static int watch(void) {
  static long words[2] = {4, 5};
  long wanted[] = {0, 5};
  const int first_out[] = {1, 0};
  size_t at[2];
  shmem_wait_until_all(words, 2, NULL, SHMEM_CMP_GE, 4);
  shmem_wait_until_all_vector(words, 2, first_out, SHMEM_CMP_EQ, wanted);
  CHECK(shmem_wait_until_any(words, 2, NULL, SHMEM_CMP_EQ, 4) == 0);
  CHECK(shmem_wait_until_any_vector(words, 2, NULL, SHMEM_CMP_EQ, wanted) == 1);
  CHECK(shmem_wait_until_some(words, 2, at, NULL, SHMEM_CMP_GT, 0) == 2);
  CHECK(shmem_wait_until_some_vector(words, 2, at, NULL, SHMEM_CMP_LE, wanted) == 1 && at[0] == 1);
  CHECK(shmem_test(words, SHMEM_CMP_LT, 5) && !shmem_test_all(words, 2, NULL, SHMEM_CMP_LT, 5));
  CHECK(shmem_test_all_vector(words, 2, NULL, SHMEM_CMP_GE, wanted));
  CHECK(shmem_test_any(words, 2, first_out, SHMEM_CMP_EQ, 4) == SIZE_MAX);
  CHECK(shmem_test_any_vector(words, 2, NULL, SHMEM_CMP_NE, wanted) == 0);
  CHECK(shmem_test_some(words, 2, at, first_out, SHMEM_CMP_NE, 0) == 1);
  CHECK(shmem_test_some_vector(words, 2, at, NULL, SHMEM_CMP_LT, wanted) == 0);
  return 0;
}

static int combine(int me, int pes) {
  static long sync[SHMEM_SYNC_SIZE];
  static size_t from[16];
  static size_t to[16];
  const size_t last = (size_t)pes - 1;
  shmem_team_t all = SHMEM_TEAM_WORLD;
  for (int i = 0; i < 16; ++i) from[i] = i == 0 ? (size_t)me : i == 1 ? 1 : 2;
  CHECK(shmem_sync(all) == 0);
  shmem_sync(0, 0, pes, sync);
  CHECK(shmem_broadcast(all, to, from, 1, pes - 1) == 0 && to[0] == last);
  CHECK(shmem_collect(all, to, from, 1) == 0 && to[0] == 0 && to[last] == last);
  CHECK(shmem_alltoall(all, to, from, 1) == 0 && to[0] == (me < 2 ? (size_t)me : 2));
  CHECK(shmem_fcollect(all, to, from, 2) == 0 && to[2 * last] == last);
  CHECK(shmem_alltoalls(all, to, &from[2], 2, 1, 1) == 0 && to[2 * last] == 2);
  CHECK(shmem_max_reduce(all, to, from, 1) == 0 && to[0] == last);
  CHECK(shmem_min_reduce(all, to, from, 1) == 0 && to[0] == 0);
  CHECK(shmem_sum_reduce(all, to, from, 2) == 0 && to[1] == last + 1);
  CHECK(shmem_prod_reduce(all, to, from, 3) == 0 && to[2] == (size_t)1 << pes);
  CHECK(shmem_and_reduce(all, to, from, 3) == 0 && to[0] == 0 && to[2] == 2);
  CHECK(shmem_or_reduce(all, to, from, 2) == 0 && to[0] >= last && to[1] == 1);
  CHECK(shmem_xor_reduce(all, to, from, 2) == 0 && to[1] == (size_t)pes % 2);
  return 0;
}

int try_generics(void) {
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  shmem_ctx_t ctx;
  CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
  int line = access_remotely(ctx, (me + 1) % pes);
  if (line == 0) line = update(ctx, (me + 1) % pes);
  if (line == 0) line = watch();
  return line != 0 ? line : combine(me, pes);
}
