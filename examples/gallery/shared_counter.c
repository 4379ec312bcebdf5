/* Chunks are put one after another, and each adds 1 to a counter. The receiver takes a count of n
 * to mean the first n chunks, but it only says how many have landed. */
#include "gallery.h"

enum { kRounds = 4, kChunks = 8, kWords = 32 };

struct inbox {
  uint64_t chunks[kRounds * kChunks][kWords];
  uint64_t counter;
};

static void send_chunk(struct inbox* to, int chunk) {
  uint64_t words[kWords];
  for (int i = 0; i < kWords; ++i) words[i] = (uint64_t)chunk + 1;
  check(uma_put_signal(to->chunks[chunk], words, sizeof words, &to->counter, 1, UMA_SIGNAL_ADD));
#if !BROKEN
  check(uma_fence());
#endif
}

int main(void) {
  start();
  void* inboxes[kMaxRanks];
  check(uma_alloc_all(UMA_WORLD, sizeof(struct inbox), UMA_POSTED, inboxes));
  const struct inbox* own = inboxes[uma_rank()];

  for (int first = 0; first < kRounds * kChunks; first += kChunks) {
    for (int chunk = first; chunk < first + kChunks; ++chunk) {
      send_chunk(inboxes[next_rank()], chunk);
    }
    for (int chunk = first; chunk < first + kChunks; ++chunk) {
      check(uma_wait_u64(&own->counter, UMA_GT, (uint64_t)chunk, PATIENCE_NS, NULL));
      expect(own->chunks[chunk][0] == (uint64_t)chunk + 1, "a chunk was counted, but is not there");
    }
  }
  return finish(inboxes);
}
