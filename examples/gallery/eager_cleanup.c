/* An exchange with no flags: a value has arrived when it is not 0, so the receiver clears its
 * buffer after each round. A faster peer has written the next round into it by then. */
#include "gallery.h"

enum { kRounds = 24, kValues = 8 };
/* With two, the peer cannot come back to a buffer before it has heard this rank's next round, which
   is sent after the clean-up. */
enum { kBuffers = BROKEN ? 1 : 2 };

struct inbox {
  uint64_t values[kBuffers][kValues];
};

static void exchange(uint64_t* own, uint64_t* peers, uint64_t round) {
  uint64_t values[kValues];
  for (int i = 0; i < kValues; ++i) values[i] = round;
  check(uma_copy(peers, values, sizeof values));
  for (int i = 0; i < kValues; ++i) {
    check(uma_wait_u64(&own[i], UMA_NE, 0, PATIENCE_NS, &values[i]));
    expect(values[i] == round, "a value is from another round");
  }
  check(uma_memset(own, 0, sizeof values));
}

int main(void) {
  start();
  void* inboxes[kMaxRanks];
  check(uma_alloc_all(UMA_WORLD, sizeof(struct inbox), UMA_DIRECT, inboxes));
  const int peer = uma_rank() ^ 1;
  for (uint64_t round = 1; round <= kRounds && peer < uma_size(); ++round) {
    struct inbox* own = inboxes[uma_rank()];
    struct inbox* peers = inboxes[peer];
    exchange(own->values[round % kBuffers], peers->values[round % kBuffers], round);
  }
  return finish(inboxes);
}
