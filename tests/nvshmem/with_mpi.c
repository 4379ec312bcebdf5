/* Each half of an MPI job starts an NVSHMEM job of its own, in the opposite order, from plain C. */
#include <mpi.h>
#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Comm half;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  nvshmemx_init_attr_t attributes;
  attributes.mpi_comm = (void*)&half;
  if (nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attributes) != 0) return 1;

  int* word = nvshmem_malloc(sizeof *word);
  nvshmem_int_p(word, rank, (nvshmem_my_pe() + 1) % nvshmem_n_pes());
  nvshmem_barrier_all();
  const int seen = nvshmem_int_g(word, nvshmem_my_pe());
  const int is_right = nvshmem_n_pes() == size / 2 && nvshmem_my_pe() == (size - 1 - rank) / 2 &&
                       seen == (rank + 2) % size;
  printf("rank %d is PE %d of %d, and has %d\n", rank, nvshmem_my_pe(), nvshmem_n_pes(), seen);
  nvshmem_free(word);
  nvshmem_finalize();
  MPI_Finalize();
  return is_right ? 0 : 1;
}
