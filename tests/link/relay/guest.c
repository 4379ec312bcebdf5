/* Rank 1 writes marked text into rank 0's private memory, and both check it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uma/uma.h>

enum { kBytes = 200000, kRounds = 20, kLineBytes = 32, kGrantKeyOffset = 32 };

static void check(uma_status status) {
  if (status == UMA_OK) return;
  fprintf(stderr, "%s: %s\n", uma_status_name(status), uma_last_error());
  exit(1);
}

int main(void) {
  static char wanted[kBytes];
  static char found[kBytes];
  void* memory = NULL;
  uma_handle handle = {0};
  check(uma_init());
  if (uma_rank() == 0) {
    check(uma_alloc(uma_device(), kBytes, UMA_DIRECT | UMA_PRIVATE, &memory));
    check(uma_export(memory, &handle));
    unsigned long long key = 0;
    memcpy(&key, handle.opaque + kGrantKeyOffset, sizeof key);
    printf("%llu\n", key);
  }
  check(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 0));
  if (uma_rank() == 1) check(uma_import(&handle, UMA_DIRECT, &memory));

  for (int round = 0; round < kRounds; ++round) {
    for (int at = 0; at < kBytes; at += kLineBytes) {
      snprintf(wanted + at, kLineBytes, "payload marker %d", round * kBytes + at);
    }
    if (uma_rank() == 1) check(uma_copy(memory, wanted, kBytes));
    check(uma_barrier(UMA_WORLD));
    check(uma_copy(found, memory, kBytes));
    if (memcmp(found, wanted, kBytes) != 0) {
      fprintf(stderr, "rank %d read wrong bytes in round %d\n", uma_rank(), round);
      return 1;
    }
    check(uma_barrier(UMA_WORLD));
  }
  check(uma_finalize());
  return 0;
}
