/* OpenSHMEM 1.5 on the UMA fabric. uma_shmem/routines.h lists the routines. */
#ifndef UMA_SHMEM_H
#define UMA_SHMEM_H

#include <stddef.h>
#include <stdint.h>
#include <uma_shmem/routines.h>

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 5
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "UMA"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

#define SHMEM_CMP_EQ 0
#define SHMEM_CMP_NE 1
#define SHMEM_CMP_LT 2
#define SHMEM_CMP_LE 3
#define SHMEM_CMP_GT 4
#define SHMEM_CMP_GE 5

#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1

#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

typedef struct uma_shmem_team* shmem_team_t;
#define SHMEM_TEAM_INVALID ((shmem_team_t)0)
#define SHMEM_TEAM_WORLD ((shmem_team_t)1)
#define SHMEM_TEAM_SHARED ((shmem_team_t)2)

typedef struct shmem_team_config_t {
  int num_contexts;
} shmem_team_config_t;
#define SHMEM_TEAM_NUM_CONTEXTS 1L

typedef struct uma_shmem_context* shmem_ctx_t;
#define SHMEM_CTX_INVALID ((shmem_ctx_t)0)
#define SHMEM_CTX_DEFAULT ((shmem_ctx_t)1)
#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

/* For the collectives on active sets. */
#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 32
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 1

/* Deprecated. */
#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_BARRIER_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_BCAST_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_COLLECT_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_REDUCE_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE

__extension__ typedef float _Complex uma_shmem_complexf;
__extension__ typedef double _Complex uma_shmem_complexd;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists. */
#define UMA_SHMEM_API __attribute__((__visibility__("default")))
#define UMA_SHMEM_DECLARE_WHOLE(R, name, op, E, parameters, arguments) \
  UMA_SHMEM_API R name parameters;
#define UMA_SHMEM_DECLARE(R, name, op, E, parameters, arguments) \
  UMA_SHMEM_API R shmem##name parameters;
#define UMA_SHMEM_DECLARE_BOTH(R, name, op, E, parameters, arguments) \
  UMA_SHMEM_API R shmem##name parameters;                             \
  UMA_SHMEM_API R shmem_ctx##name(shmem_ctx_t ctx, UMA_SHMEM_LIST parameters);
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __cplusplus
extern "C" {
#endif

UMA_SHMEM_ROUTINES(UMA_SHMEM_DECLARE, UMA_SHMEM_DECLARE_BOTH)
UMA_SHMEM_UNPREFIXED_ROUTINES(UMA_SHMEM_DECLARE_WHOLE)
__attribute__((__noreturn__)) void shmem_global_exit(int status);
#if !defined(__cplusplus) || defined(UMA_SHMEM_NO_GENERICS)
UMA_SHMEM_C_ROUTINES(UMA_SHMEM_DECLARE)
#endif

#ifdef __cplusplus
}
#endif

/* A profiler that defines shmem_sync, shmem_swap or shmem_wait_until wants those names plain. */
#ifndef UMA_SHMEM_NO_GENERICS
#include <uma_shmem/generic.h>
#endif

#endif
