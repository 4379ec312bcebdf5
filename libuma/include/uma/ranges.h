/* One range of addresses that is made of the memory of a team's ranks. */
#ifndef UMA_RANGES_H
#define UMA_RANGES_H

#include <uma/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. Each rank gives its own size, which may be 0, and all give the same flags. ptrs[r] is
   rank r's part: ptrs[0] is page-aligned, and each part starts where the one before it ends. A page
   is on the device of the rank that has most of its bytes. If every size is 0, every pointer is
   NULL. If one rank fails, all do, and nothing stays allocated. */
UMA_API uma_status uma_alloc_contiguous(uma_team team, size_t bytes, unsigned flags, void** ptrs);
/* Collective, and a barrier. */
UMA_API uma_status uma_free_contiguous(uma_team team, void** ptrs);

#ifdef __cplusplus
}
#endif
#endif
