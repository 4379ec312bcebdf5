/* Programs for the schedule of --shake. The first argument names one; a second makes it correct. */
#include <signal.h>
#include <string.h>
#include <uma/posted.h>
#include <unistd.h>

#include "examples/check.h"

enum { kRounds = 3, kWorkMicroseconds = 20000 };

struct inbox {
  uint64_t data;
  uint64_t sent;
  uint64_t taken;
};

static void expect(int holds) {
  if (holds) return;
  fprintf(stderr, "rank %d saw a wrong value\n", uma_rank());
  exit(1);
}

/* Only the sender's work keeps it from writing again before the receiver has read. */
static void reuse(struct inbox* own, struct inbox* peer, int is_fixed) {
  for (uint64_t round = 1; round <= kRounds; ++round) {
    if (uma_rank() == 0) {
      check(uma_put_signal(&peer->data, &round, sizeof round, &peer->sent, round, UMA_SIGNAL_SET));
      usleep(kWorkMicroseconds);
      if (is_fixed) check(uma_wait_u64(&own->taken, UMA_GE, round, UMA_FOREVER, NULL));
    } else {
      check(uma_wait_u64(&own->sent, UMA_GE, round, UMA_FOREVER, NULL));
      expect(own->data == round);
      check(uma_store_release_u64(&peer->taken, round));
    }
  }
}

/* Only rank 1's work makes its write the later one. */
static void late_writer(struct inbox* own, struct inbox* peer, int is_fixed) {
  if (uma_rank() == 1) usleep(kWorkMicroseconds);
  if (uma_rank() == 0) check(uma_store_release_u64(&own->data, 1));
  if (is_fixed) check(uma_barrier(UMA_WORLD));
  if (uma_rank() == 1) check(uma_store_release_u64(&peer->data, 2));
  check(uma_barrier(UMA_WORLD));
  expect(uma_rank() == 1 || own->data == 2);
}

/* libuma sees nothing of these waits. */
static void spin_on_own_memory(struct inbox* own, struct inbox* peer) {
  for (uint64_t round = 1; round <= kRounds; ++round) {
    check(uma_store_release_u64(&peer->sent, round));
    while (__atomic_load_n(&own->sent, __ATOMIC_ACQUIRE) < round) {
    }
  }
}

/* Rank 1 stops, as in a debugger, until rank 0 has done its work. Then it is killed. */
static void outlive(struct inbox* own, struct inbox* peer) {
  if (uma_rank() == 1) {
    check(uma_store_release_u64(&peer->sent, (uint64_t)getpid()));
    for (;;) raise(SIGSTOP);
  }
  uint64_t other = 0;
  check(uma_wait_u64(&own->sent, UMA_NE, 0, UMA_FOREVER, &other));
  for (uint64_t step = 0; step < 200; ++step) {
    if (step == 100) kill((pid_t)other, SIGKILL);
    check(uma_store_release_u64(&own->data, step));
  }
  puts("rank 0 has done its work");
  exit(0);
}

int main(int count, char** words) {
  void* inboxes[2];
  check(uma_init());
  check(uma_alloc_all(UMA_WORLD, sizeof(struct inbox), UMA_POSTED, inboxes));
  struct inbox* own = inboxes[uma_rank()];
  struct inbox* peer = inboxes[1 - uma_rank()];
  if (strcmp(words[1], "reuse") == 0) reuse(own, peer, count > 2);
  if (strcmp(words[1], "late_writer") == 0) late_writer(own, peer, count > 2);
  if (strcmp(words[1], "spin_on_own_memory") == 0) spin_on_own_memory(own, peer);
  if (strcmp(words[1], "outlive") == 0) outlive(own, peer);
  check(uma_free_all(UMA_WORLD, inboxes));
  check(uma_finalize());
  return 0;
}
