/* A barrier made of one counter, from code that was written for a single node: it expects as many
 * arrivals as a node has GPUs. In a larger domain it opens early, and in a smaller job never. */
#include "gallery.h"

enum { kRounds = 8 };

struct board {
  uint64_t arrivals;
  uint64_t rounds[kMaxRanks]; /* how far each rank has come */
};

static uint64_t participants(void) {
#if BROKEN
  uma_device_info own = {.size = sizeof own};
  uma_device_info other = {.size = sizeof other};
  check(uma_device_query(uma_device(), &own));
  uint64_t gpus = 0;
  for (int device = 0; device < uma_device_count(); ++device) {
    check(uma_device_query(device, &other));
    gpus += other.node == own.node;
  }
  return gpus;
#else
  return (uint64_t)uma_size();
#endif
}

int main(void) {
  start();
  void* boards[kMaxRanks];
  check(uma_alloc_all(UMA_WORLD, sizeof(struct board), UMA_DIRECT, boards));
  struct board* board = boards[0];

  for (uint64_t round = 1; round <= kRounds; ++round) {
    check(uma_store_release_u64(&board->rounds[uma_rank()], round));
    check(uma_fetch_add_u64(&board->arrivals, 1, NULL));
    check(uma_wait_u64(&board->arrivals, UMA_GE, round * participants(), PATIENCE_NS, NULL));
    for (int rank = 0; rank < uma_size(); ++rank) {
      expect(board->rounds[rank] >= round, "the barrier opened before every rank had arrived");
    }
  }
  return finish(boards);
}
