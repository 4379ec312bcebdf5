/* Each rank puts a message and then a flag to the next. Nothing makes two puts land in order. */
#include "gallery.h"

enum { kRounds = 12, kWords = 64 };

struct inbox {
  uint64_t message[kWords];
  uint64_t flag;
};

int main(void) {
  start();
  void* inboxes[kMaxRanks];
  check(uma_alloc_all(UMA_WORLD, sizeof(struct inbox), UMA_POSTED, inboxes));
  struct inbox* own = inboxes[uma_rank()];
  struct inbox* next = inboxes[next_rank()];

  for (uint64_t round = 1; round <= kRounds; ++round) {
    uint64_t message[kWords];
    for (int i = 0; i < kWords; ++i) message[i] = round;
    check(uma_put(next->message, message, sizeof message));
#if !BROKEN
    check(uma_fence());
#endif
    check(uma_put(&next->flag, &round, sizeof round));

    check(uma_wait_u64(&own->flag, UMA_EQ, round, PATIENCE_NS, NULL));
    for (int i = 0; i < kWords; ++i) expect(own->message[i] == round, "the message is old");
    /* Not a barrier, whose release would complete the puts before the peer has looked. */
    check(uma_allreduce(UMA_WORLD, message, message, 1, UMA_U64, UMA_MAX));
  }
  return finish(inboxes);
}
