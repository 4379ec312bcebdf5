/* Each layer of a model makes a multicast object for its all-reduce, and keeps it. The switch's
 * group table is small, and shared by every job. */
#include "gallery.h"

enum { kLayers = 160 };

int main(void) {
  start();
  void* own = NULL;
  void* every = NULL;
  for (uint32_t layer = 0; layer < kLayers; ++layer) {
    /* Layers take turns in one object. */
    if (BROKEN || layer == 0) {
      check(uma_multicast_alloc(UMA_WORLD, kLayers * sizeof(uint32_t), &own, &every));
    }
    check(uma_multimem_reduce((uint32_t*)every + layer, &layer, 1, UMA_U32, UMA_SUM));
    const uint32_t sum = layer * (uint32_t)uma_size();
    check(uma_wait_u32((uint32_t*)own + layer, UMA_EQ, sum, PATIENCE_NS, NULL));
  }
  check(uma_multicast_free(UMA_WORLD, own, every));
  check(uma_finalize());
  return 0;
}
