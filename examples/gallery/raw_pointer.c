/* Each rank tells the one before it where to write. On NVIDIA hardware, and under --strict, a
 * pointer means nothing in another process: only a handle does. */
#include "gallery.h"

int main(void) {
  start();
  void* own = NULL;
  void* next = NULL;
  check(uma_alloc(uma_device(), sizeof(int), UMA_DIRECT, &own));
#if BROKEN
  void* pointers[kMaxRanks];
  check(uma_allgather(UMA_WORLD, (void*)pointers, (void*)&own, sizeof own));
  next = pointers[next_rank()];
#else
  uma_handle handle;
  uma_handle handles[kMaxRanks];
  check(uma_export(own, &handle));
  check(uma_allgather(UMA_WORLD, handles, &handle, sizeof handle));
  check(uma_import(&handles[next_rank()], 0, &next));
#endif

  *(int*)next = next_rank() + 1;
  check(uma_barrier(UMA_WORLD));
  expect(*(int*)own == uma_rank() + 1, "the value has not arrived");

#if !BROKEN
  check(uma_free(next));
#endif
  check(uma_free(own));
  check(uma_finalize());
  return 0;
}
