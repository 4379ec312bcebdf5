/* Seeing what the fabric did: counters, and names for `uma top`, traces and reports. */
#ifndef UMA_COUNTERS_H
#define UMA_COUNTERS_H

#include <stddef.h>
#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every counter only rises, so subtract two readings to measure a piece of work. */
typedef struct uma_counters {
  size_t size; /* set it to sizeof the struct */

  /* On the links of the caller's node since it started, for all its programs and as a home. Bytes
     include the packets' headers. */
  uint64_t packets_sent;
  uint64_t bytes_sent;
  uint64_t packets_received;
  uint64_t bytes_received;

  /* Of this process, since uma_init. */
  uint64_t traps;       /* instructions that were emulated on remote memory */
  uint64_t cache_fills; /* runs of UMA_CACHED memory that were fetched */
  uint64_t cache_fill_bytes;
} uma_counters;

/* It sends no packet. Call uma_quiet first to have all posted writes counted. */
UMA_API uma_status uma_counters_query(uma_counters* counters);

#define UMA_MAX_NAME_BYTES 127

/* Names the allocation that `ptr` points into, for every process. A later name replaces it, and ""
   removes it. It needs the right to write there. */
UMA_API uma_status uma_set_name(const void* ptr, const char* name);

#ifdef __cplusplus
}
#endif
#endif
