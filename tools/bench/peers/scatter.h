/* Where scattered puts go, in UMA and in OpenSHMEM alike. */
#ifndef UMA_BENCH_SCATTER_H
#define UMA_BENCH_SCATTER_H

#include <stddef.h>

enum { kScatterWords = 1 << 14 };

/* A permutation in which no put is next to the one before it. */
static inline size_t scatter_place(size_t put) { return put * 4099 % kScatterWords; }

#endif
