/* This process's cache of remote UMA_CACHED memory. */
#ifndef UMA_CACHE_H
#define UMA_CACHE_H

#include <stddef.h>
#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

#define UMA_CACHE_MIN_BYTES 0x40000U

/* Replaces the limit that UMA_CACHE_SIZE set, and evicts down to it. */
UMA_API uma_status uma_cache_set_limit(size_t bytes);

typedef struct uma_cache_info {
  size_t size; /* set to sizeof the struct before the query */
  size_t limit_bytes;
  size_t used_bytes;    /* a block that has been written since the last release counts twice */
  size_t written_bytes; /* the size of those blocks */
} uma_cache_info;

UMA_API uma_status uma_cache_query(uma_cache_info* info);

#ifdef __cplusplus
}
#endif
#endif
