/* What the gallery's programs share. Each is built twice: with BROKEN as 1, and as 0. */
#ifndef EXAMPLES_GALLERY_GALLERY_H
#define EXAMPLES_GALLERY_GALLERY_H

#include "../check.h"

#ifndef BROKEN
#define BROKEN 0
#endif

/* How long a rank waits before it calls the wait a hang. */
#define PATIENCE_NS (BROKEN ? UINT64_C(1000000000) : UINT64_C(60000000000))

enum { kMaxRanks = 128 };

static inline void expect(int holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "rank %d: %s\n", uma_rank(), otherwise);
  exit(1);
}

static inline void start(void) {
  check(uma_init());
  expect(uma_size() >= 2 && uma_size() <= kMaxRanks, "this program needs 2 to 128 ranks");
}

static inline int next_rank(void) { return (uma_rank() + 1) % uma_size(); }

static inline int finish(void** memory) {
  check(uma_free_all(UMA_WORLD, memory));
  check(uma_finalize());
  return 0;
}

#endif
