/* Steering and watching UMA_MANAGED memory. None of it is needed for correctness. */
#ifndef UMA_MANAGED_H
#define UMA_MANAGED_H

#include <uma/pools.h>
#include <uma/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Managed memory moves in blocks of this size, counted from the allocation's base. A range lies in
   one allocation, and stands for every block that it touches. A device is a GPU, a
   UMA_HOST_DEVICE or a UMA_POOL_DEVICE. */
#define UMA_MANAGED_BLOCK_BYTES 65536U

typedef enum uma_advice {
  /* A read always makes a local copy, whatever the other advice, and so does a prefetch. */
  UMA_ADVISE_SET_READ_MOSTLY = 1,
  UMA_ADVISE_UNSET_READ_MOSTLY = 2,
  /* A first touch puts a block on the device, and once it is there, others access it remotely. */
  UMA_ADVISE_SET_PREFERRED_LOCATION = 3,
  UMA_ADVISE_UNSET_PREFERRED_LOCATION = 4,
  /* The device, a GPU, accesses blocks where they are, and never takes them from others. */
  UMA_ADVISE_SET_ACCESSED_BY = 5,
  UMA_ADVISE_UNSET_ACCESSED_BY = 6
} uma_advice;

/* Advice holds for every process, and moves nothing by itself. The two read-mostly kinds and
   UMA_ADVISE_UNSET_PREFERRED_LOCATION ignore `device`. */
UMA_API uma_status uma_advise(const void* ptr, size_t bytes, uma_advice advice, int device);

/* Moves the range to the device, evicting what it must. The memory stays usable meanwhile. */
UMA_API uma_status uma_prefetch(const void* ptr, size_t bytes, int device);
UMA_API uma_status uma_prefetch_async(const void* ptr, size_t bytes, int device, uma_stream stream);

typedef enum uma_tier {
  UMA_TIER_NONE = 0, /* it takes no memory, and reads as zeros */
  UMA_TIER_HBM = 1,
  UMA_TIER_HOST = 2,
  UMA_TIER_POOL = 3,
  UMA_TIER_SPILL = 4,
  UMA_TIER_LOST = 5 /* poisoned: its only copy died with `node` */
} uma_tier;

typedef struct uma_page_info {
  size_t size; /* set to sizeof the struct before the query */
  /* Of the copy nearest to the caller. */
  uma_tier tier;
  int device; /* -1 unless it is in HBM, host memory or a pool */
  int node;   /* -1 for UMA_TIER_NONE */
  int copies;
  int pinned; /* it was thrashing, and others now access it remotely for a while */
  int read_mostly;
  int preferred_device; /* or -1 */
  int accessed_by;      /* the caller's GPU has that advice */
} uma_page_info;

/* Where the block of `ptr` lives now. It does not move it. */
UMA_API uma_status uma_page_query(const void* ptr, uma_page_info* info);

/* Moves every managed block off a pool, while all pointers stay valid, and closes the pool to them
   until uma_pool_resume. With UMA_ERROR_OUT_OF_MEMORY, those that fit nowhere else are still there.
 */
UMA_API uma_status uma_pool_drain(int pool);
UMA_API uma_status uma_pool_resume(int pool);

#ifdef __cplusplus
}
#endif
#endif
