/* Memory outside the GPUs: each node's host memory, and fabric-attached pools. */
#ifndef UMA_POOLS_H
#define UMA_POOLS_H

#include <uma/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Their device numbers lie above those of all GPUs, and uma_device_count() leaves them out. */
#define UMA_HOST_DEVICE(node) (0x1000000 + (node))
#define UMA_POOL_DEVICE(node) (0x2000000 + (node))

/* The host memory of this process's node; -1 outside uma_init and uma_finalize. */
UMA_API int uma_host_device(void);

/* The pools that are up and within reach now, in node order. *count is their number, and at most
   `capacity` of them are written. */
UMA_API uma_status uma_pool_list(int* devices, int capacity, int* count);

typedef struct uma_memory_info {
  size_t size; /* set to sizeof the struct before the query */
  uint64_t capacity;
  uint64_t used;      /* by all channels */
  uint64_t quota;     /* the most that one channel may hold; 0 if there is no limit */
  uint64_t available; /* to this process's channel */
} uma_memory_info;

/* How full a GPU, a node's host memory or a pool is. It asks that node. */
UMA_API uma_status uma_memory_query(int device, uma_memory_info* info);

#define UMA_MAX_INTERLEAVE 64

/* As uma_alloc, with stripe i on pools[i % count]. With NULL and 0 it takes the first
   UMA_MAX_INTERLEAVE of uma_pool_list. `stripe_bytes` is a multiple of 64 KiB, or 0 for 2 MiB. Any
   mode but UMA_MANAGED. */
UMA_API uma_status uma_alloc_interleaved(const int* pools, int count, size_t stripe_bytes,
                                         size_t bytes, unsigned flags, void** ptr);

#ifdef __cplusplus
}
#endif
#endif
