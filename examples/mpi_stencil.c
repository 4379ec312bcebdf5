/* Heat spreading over a plate, written for MPI-3 shared windows alone: it knows nothing of UMA.
 *
 * Each rank owns a band of rows, and reads its neighbours' edges with plain loads. That needs all
 * ranks to share memory: on one machine, or across machines under `--mpi=shared`. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* Tests that trace every access build it smaller. */
#ifndef SHRINK
#define SHRINK 1
#endif

enum { kRows = 48 / SHRINK, kColumns = 50 / SHRINK, kSteps = 10 };

typedef double Row[kColumns];

static void heat(Row* plate, int first, int end) {
  for (int y = first; y < end; ++y) {
    for (int x = 0; x < kColumns; ++x) plate[y][x] = (y * 37 + x * 11) % 101;
  }
}

/* The plate's rim keeps its temperature. */
static void step(Row* to, Row* from, int first, int end) {
  for (int y = first > 1 ? first : 1; y < end && y < kRows - 1; ++y) {
    for (int x = 1; x < kColumns - 1; ++x) {
      to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
    }
  }
}

static uint64_t checksum(Row* plate) {
  uint64_t sum = 0;
  for (int y = 0; y < kRows; ++y) {
    uint64_t bits[kColumns];
    memcpy(bits, plate[y], sizeof bits);
    for (int x = 0; x < kColumns; ++x) sum = sum * 1099511628211U + bits[x];
  }
  return sum;
}

static uint64_t checksum_alone(void) {
  static Row plates[2][kRows];
  heat(plates[0], 0, kRows);
  heat(plates[1], 0, kRows);
  for (int i = 0; i < kSteps; ++i) step(plates[(i + 1) % 2], plates[i % 2], 0, kRows);
  return checksum(plates[kSteps % 2]);
}

static void meet(MPI_Win window, MPI_Comm comm) {
  MPI_Win_sync(window);
  MPI_Barrier(comm);
  MPI_Win_sync(window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm shared;
  int rank, ranks, all;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  MPI_Comm_rank(shared, &rank);
  MPI_Comm_size(shared, &ranks);
  MPI_Comm_size(MPI_COMM_WORLD, &all);
  if (ranks != all) {
    if (rank == 0) fprintf(stderr, "only %d of the %d ranks share memory\n", ranks, all);
    MPI_Finalize();
    return 1;
  }

  /* A window's parts follow each other, so together they are the whole plate. */
  const int first = kRows * rank / ranks;
  const int end = kRows * (rank + 1) / ranks;
  MPI_Win windows[2];
  Row* plates[2];
  for (int i = 0; i < 2; ++i) {
    MPI_Aint bytes = (end - first) * (MPI_Aint)sizeof(Row);
    int unit = sizeof(double);
    MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, shared, (void*)&plates[i], &windows[i]);
    MPI_Win_shared_query(windows[i], MPI_PROC_NULL, &bytes, &unit, (void*)&plates[i]);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, windows[i]);
    heat(plates[i], first, end);
    meet(windows[i], shared);
  }
  for (int i = 0; i < kSteps; ++i) {
    step(plates[(i + 1) % 2], plates[i % 2], first, end);
    meet(windows[(i + 1) % 2], shared);
  }

  int is_wrong = 0;
  if (rank == 0) {
    const uint64_t sum = checksum(plates[kSteps % 2]);
    is_wrong = sum != checksum_alone();
    printf("%d ranks, checksum %016" PRIx64 ": %s\n", ranks, sum, is_wrong ? "WRONG" : "correct");
  }
  for (int i = 0; i < 2; ++i) {
    MPI_Win_unlock_all(windows[i]);
    MPI_Win_free(&windows[i]);
  }
  MPI_Comm_free(&shared);
  MPI_Finalize();
  return is_wrong;
}
