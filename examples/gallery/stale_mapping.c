/* Rank 0 serves requests into rank 1's buffer, and keeps its import, which it looks up by the
 * buffer's address. Rank 1 restarts, and its new buffer has the same address. The import keeps the
 * old memory alive, so the answer goes there without an error. */
#include <string.h>

#include "gallery.h"

enum { kLives = 2 };

struct desk {
  uint64_t asked;
  uint64_t answered;
  uint64_t address; /* what the client calls its buffer */
  uma_handle handle;
};

static void serve(struct desk* desk) {
  struct desk cached = {0};
  void* mapping = NULL;
  for (uint64_t life = 1; life <= kLives; ++life) {
    check(uma_wait_u64(&desk->asked, UMA_EQ, life, PATIENCE_NS, NULL));
#if BROKEN
    const int known = mapping != NULL && desk->address == cached.address;
#else
    /* A handle names the allocation itself, and is never used for another. */
    const int known =
        mapping != NULL && memcmp(&desk->handle, &cached.handle, sizeof cached.handle) == 0;
#endif
    if (!known) {
      cached = *desk;
      check(uma_free(mapping));
      check(uma_import(&cached.handle, 0, &mapping));
    }
    *(uint64_t*)mapping = life;
    check(uma_store_release_u64(&desk->answered, life));
  }
  check(uma_free(mapping));
}

static void ask(const uma_handle* desk_handle, uint64_t life) {
  /* UMA never gives an address out twice. CUDA does, so this stands in for the buffer's. */
  static void* buffer;
  struct desk* desk = NULL;
  check(uma_import(desk_handle, 0, (void**)&desk));
  check(uma_alloc(uma_device(), sizeof(uint64_t), UMA_DIRECT, &buffer));
  uma_handle handle;
  check(uma_export(buffer, &handle));
  desk->address = (uintptr_t)&buffer;
  desk->handle = handle;
  check(uma_store_release_u64(&desk->asked, life));

  check(uma_wait_u64(&desk->answered, UMA_EQ, life, PATIENCE_NS, NULL));
  expect(*(uint64_t*)buffer == life, "the answer went to the buffer from before the restart");
  check(uma_free(buffer));
  check(uma_free(desk));
}

int main(void) {
  start();
  void* desk = NULL;
  uma_handle handle = {{0}};
  if (uma_rank() == 0) {
    check(uma_alloc(uma_device(), sizeof(struct desk), UMA_DIRECT, &desk));
    check(uma_export(desk, &handle));
  }
  check(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 0));

  if (uma_rank() == 0) serve(desk);
  for (uint64_t life = 1; life <= kLives && uma_rank() == 1; ++life) {
    ask(&handle, life);
    check(uma_finalize());
    check(uma_init());
  }
  check(uma_free(desk));
  check(uma_finalize());
  return 0;
}
