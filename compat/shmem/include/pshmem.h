/* The profiling interface: every routine under a second name, which starts with a p. */
#ifndef UMA_PSHMEM_H
#define UMA_PSHMEM_H

#include <shmem.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists. */
#define UMA_PSHMEM_DECLARE_WHOLE(R, name, op, E, parameters, arguments) \
  UMA_SHMEM_API R p##name parameters;
#define UMA_PSHMEM_DECLARE(R, name, op, E, parameters, arguments) \
  UMA_SHMEM_API R pshmem##name parameters;
#define UMA_PSHMEM_DECLARE_BOTH(R, name, op, E, parameters, arguments) \
  UMA_SHMEM_API R pshmem##name parameters;                             \
  UMA_SHMEM_API R pshmem_ctx##name(shmem_ctx_t ctx, UMA_SHMEM_LIST parameters);
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __cplusplus
extern "C" {
#endif

UMA_SHMEM_ROUTINES(UMA_PSHMEM_DECLARE, UMA_PSHMEM_DECLARE_BOTH)
UMA_SHMEM_UNPREFIXED_ROUTINES(UMA_PSHMEM_DECLARE_WHOLE)
UMA_SHMEM_C_ROUTINES(UMA_PSHMEM_DECLARE)

#ifdef __cplusplus
}
#endif
#endif
