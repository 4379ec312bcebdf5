// The library's entry points. Each has its profiling name, and its own as a weak alias of that.
#include <pshmem.h>

#include "compat/shmem/src/operations.h"

const uma::shmem::Dialect uma::shmem::kDialect{"shmem", "SHMEM", false, nullptr};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists.
#define UMA_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__
#define UMA_DEFINE_ON(context, R, name, op, E, parameters, arguments)                         \
  R p##name parameters {                                                                      \
    return uma::shmem::op(                                                                    \
        uma::shmem::Call{#name, uma::shmem::kElement<E>, context} UMA_AFTER_COMMA arguments); \
  }                                                                                           \
  [[gnu::weak, gnu::alias("p" #name)]] R name parameters;

#define UMA_DEFINE_WHOLE(...) UMA_DEFINE_ON(SHMEM_CTX_DEFAULT, __VA_ARGS__)
#define UMA_DEFINE(R, name, ...) UMA_DEFINE_WHOLE(R, shmem##name, __VA_ARGS__)
#define UMA_DEFINE_BOTH(R, name, op, E, parameters, arguments)                                \
  UMA_DEFINE(R, name, op, E, parameters, arguments)                                           \
  UMA_DEFINE_ON(ctx, R, shmem_ctx##name, op, E, (shmem_ctx_t ctx, UMA_SHMEM_LIST parameters), \
                arguments)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
UMA_SHMEM_ROUTINES(UMA_DEFINE, UMA_DEFINE_BOTH)
UMA_SHMEM_C_ROUTINES(UMA_DEFINE)
UMA_SHMEM_UNPREFIXED_ROUTINES(UMA_DEFINE_WHOLE)
}
