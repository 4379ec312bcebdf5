/* A histogram that is spread over all PEs, in plain OpenSHMEM.
 *
 *   uma-oshcc shmem_histogram.c -o histogram && uma-oshrun -np 4 ./histogram */
#include <shmem.h>
#include <stdio.h>

enum { kBinsPerPe = 8, kSamplesPerBin = 500 };

static long bins[kBinsPerPe]; /* a static variable is symmetric: every PE can reach every PE's */
static long total;

int main(void) {
  shmem_init();
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();

  /* An atomic with no result does not wait; the barrier completes them all. */
  for (int sample = 0; sample < pes * kBinsPerPe * kSamplesPerBin; ++sample) {
    const int bin = (sample + me) % (pes * kBinsPerPe);
    shmem_atomic_inc(&bins[bin % kBinsPerPe], bin / kBinsPerPe);
  }
  shmem_barrier_all();

  /* The switch adds the PEs' counts up. */
  for (int bin = 0; bin < kBinsPerPe; ++bin) total += bins[bin];
  shmem_sum_reduce(SHMEM_TEAM_WORLD, &total, &total, 1);
  int wrong = total != (long)pes * pes * kBinsPerPe * kSamplesPerBin;

  /* shmem_ptr gives a pointer to any PE, on any node. */
  for (int pe = 0; me == 0 && pe < pes; ++pe) {
    const long* theirs = shmem_ptr(bins, pe);
    for (int bin = 0; bin < kBinsPerPe; ++bin) wrong |= theirs[bin] != (long)pes * kSamplesPerBin;
  }
  if (me == 0) printf("%d PEs counted %ld samples: %s\n", pes, total, wrong ? "WRONG" : "correct");
  shmem_finalize();
  return wrong;
}
