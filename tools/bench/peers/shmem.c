/* Scattered 8-byte puts in OpenSHMEM, for about argv[1] seconds. Prints seconds for each. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "tools/bench/peers/scatter.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void measure(long* table, double seconds) {
  static long copy[kScatterWords];
  shmem_long_put(table, copy, kScatterWords, 1);
  shmem_quiet();
  const double start = now();
  long puts = 0;
  do {
    for (size_t i = 0; i < kScatterWords; ++i) shmem_long_p(&table[scatter_place(i)], ++puts, 1);
    shmem_quiet();
  } while (now() - start < seconds);
  const double each = (now() - start) / (double)puts;

  shmem_long_get(copy, table, kScatterWords, 1);
  long wrong = 0;
  for (long i = 0; i < kScatterWords; ++i) {
    wrong += copy[scatter_place((size_t)i)] != puts - kScatterWords + i + 1;
  }
  if (wrong == 0) {
    printf("result %g\n", each);
  } else {
    printf("%ld words are wrong\n", wrong);
  }
  fflush(stdout);
}

int main(int argc, char** argv) {
  /* Open MPI 4.1 may crash in shmem_finalize. */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  shmem_init();
  long* table = shmem_calloc(kScatterWords, sizeof *table);
  if (table == NULL || argc != 2) return 1;
  if (shmem_my_pe() == 0) measure(table, strtod(argv[1], NULL));
  shmem_barrier_all();
  shmem_finalize();
  return 0;
}
