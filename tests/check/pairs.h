/* The frame of a program whose cases each have a bug, and a fixed form. */
#ifndef UMA_TESTS_CHECK_PAIRS_H
#define UMA_TESTS_CHECK_PAIRS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE(name) __attribute__((noinline)) static void name(void)
#define ENTRY(name) {#name, name}

struct entry {
  const char* name;
  void (*run)(void);
};

static int is_fixed;

static inline void expect(int holds) {
  if (holds) return;
  fputs("a rank saw a wrong value\n", stderr);
  exit(1);
}

/* The arguments are "broken" or "fixed", and the names of cases. `between` follows each. */
static inline void run_cases(const struct entry* cases, char** argv, void (*between)(void)) {
  is_fixed = strcmp(argv[1], "fixed") == 0;
  for (char** name = argv + 2; *name != NULL; ++name) {
    const struct entry* found = cases;
    while (found->name != NULL && strcmp(found->name, *name) != 0) ++found;
    expect(found->run != NULL);
    if (found->run != NULL) found->run();
    between();
  }
}

#endif
