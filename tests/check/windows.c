/* Cases for `uma run --check` about MPI's windows. */
#include <mpi.h>
#include <uma/posted.h>
#include <uma/uma.h>

#include "tests/check/pairs.h"

static int rank;

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

CASE(barrier_for_a_sync) {
  volatile int* own = NULL;
  MPI_Win window;
  MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own,
                          &window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  *own = 5;
  if (is_fixed) MPI_Win_sync(window);
  barrier();
  MPI_Win_sync(window);
  expect(own[rank == 0 ? 1 : -1] == 5);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/* The default mode promises that this works. */
CASE(flag_in_a_window) {
  volatile int* own = NULL;
  MPI_Win window;
  MPI_Win_allocate_shared(rank == 0 ? 64 * sizeof *own : 0, sizeof *own, MPI_INFO_NULL,
                          MPI_COMM_WORLD, (void*)&own, &window);
  volatile int* first = rank == 0 ? own : own - 64;
  for (int i = 1; i < 64 && rank == 0; ++i) first[i] = i;
  if (rank == 0) first[0] = 1;
  while (first[0] == 0) {
  }
  for (int i = 1; i < 64; ++i) expect(first[i] == i);
  MPI_Win_free(&window);
}

/* The library serves this one, and must be left a transport for it. */
CASE(ordinary_memory) {
  int word = 0;
  const int five = 5;
  MPI_Win window;
  MPI_Win_create(&word, sizeof word, sizeof word, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&five, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  expect(word == 5);
}

/* MPI_Barrier releases other fabric memory, whatever has been stored in a window. */
CASE(put_beside_a_window) {
  volatile int* own = NULL;
  void* boxes[2];
  const long seven = 7;
  MPI_Win window;
  MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own,
                          &window);
  expect(uma_alloc_all(UMA_WORLD, sizeof seven, UMA_POSTED, boxes) == UMA_OK);
  *own = 5;
  expect(uma_put(boxes[1 - rank], &seven, sizeof seven) == UMA_OK);
  barrier();
  expect(*(volatile long*)boxes[rank] == seven);
  expect(uma_free_all(UMA_WORLD, boxes) == UMA_OK);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  static const struct entry cases[] = {ENTRY(barrier_for_a_sync),
                                       ENTRY(flag_in_a_window),
                                       ENTRY(ordinary_memory),
                                       ENTRY(put_beside_a_window),
                                       {NULL, NULL}};
  if (argc < 2) return 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  run_cases(cases, argv, barrier);
  return MPI_Finalize();
}
