/* Neighbours meet by raising each other's signal and lowering their own. A fast peer raises it for
 * the next meeting before it was lowered from the last, and that signal is lost. */
#include "gallery.h"

enum { kRounds = 40 };

static void meet(uint64_t* own, uint64_t* peers, uint64_t round) {
#if BROKEN
  (void)round;
  check(uma_store_release_u64(peers, 1));
  check(uma_wait_u64(own, UMA_EQ, 1, PATIENCE_NS, NULL));
  check(uma_store_release_u64(own, 0));
#else
  /* A generation only rises, so a later signal stands for the earlier ones. */
  check(uma_store_release_u64(peers, round));
  check(uma_wait_u64(own, UMA_GE, round, PATIENCE_NS, NULL));
#endif
}

int main(void) {
  start();
  void* signals[kMaxRanks];
  check(uma_alloc_all(UMA_WORLD, sizeof(uint64_t), UMA_DIRECT, signals));
  const int peer = uma_rank() ^ 1;
  for (uint64_t round = 1; round <= kRounds && peer < uma_size(); ++round) {
    meet(signals[uma_rank()], signals[peer], round);
  }
  return finish(signals);
}
