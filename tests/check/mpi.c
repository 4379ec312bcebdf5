/* Two ranks write the same bytes in turn, ordered by nothing but MPI. */
#include <mpi.h>
#include <string.h>

#include "examples/check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  check(uma_init());
  const int rank = uma_rank();
  void* memory[2];
  check(uma_alloc_all(UMA_WORLD, 4096, UMA_DIRECT, memory));
  char message[256] = {7};

  if (rank == 0) memset(memory[0], 1, 4096);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    memset(memory[0], 2, 4096);
    MPI_Send(message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  } else {
    /* The library itself writes over what the sender wrote, before the call returns. */
    MPI_Recv(memory[0], sizeof message, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  const int wrong = rank == 0 && *(char*)memory[0] != 7;
  check(uma_free_all(UMA_WORLD, memory));
  check(uma_finalize());
  MPI_Finalize();
  return wrong;
}
