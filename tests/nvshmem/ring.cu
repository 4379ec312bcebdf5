// A device function that calls NVSHMEM, for a kernel in another file.
#include <nvshmem.h>

__device__ int pass_on(int* word, int value) {
  nvshmem_int_p(word, value, (nvshmem_my_pe() + 1) % nvshmem_n_pes());
  nvshmem_int_wait_until(word, NVSHMEM_CMP_NE, 0);
  return *word;
}
