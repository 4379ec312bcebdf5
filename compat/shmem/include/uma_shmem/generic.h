/* OpenSHMEM's generic forms: selections in C11, and overloads in C++. */
#ifndef UMA_SHMEM_GENERIC_H
#define UMA_SHMEM_GENERIC_H

#include <shmem.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists. */
#if defined(__cplusplus)

#define UMA_SHMEM_OVERLOAD(R, name, op, E, parameters, arguments) \
  inline R shmem_##op parameters { return shmem##name arguments; }
#define UMA_SHMEM_OVERLOAD_BOTH(R, name, op, E, parameters, arguments) \
  inline R shmem_##op parameters { return shmem##name arguments; }     \
  inline R shmem_##op(shmem_ctx_t ctx, UMA_SHMEM_LIST parameters) {    \
    return shmem_ctx##name(ctx, UMA_SHMEM_LIST arguments);             \
  }

/* The program may have included this within extern "C". */
extern "C++" {
UMA_SHMEM_GENERIC_ROUTINES(UMA_SHMEM_OVERLOAD, UMA_SHMEM_OVERLOAD_BOTH)
inline int shmem_sync(shmem_team_t team) { return shmem_team_sync(team); }
}

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

/* clang-format off */
#define UMA_SHMEM_FIRST(first, ...) (first)
#define UMA_SHMEM_SECOND(first, second, ...) (second)
#define UMA_SHMEM_CASE(prefix, op, T, N) , T: prefix##N##op
/* It selects on the element, which has lost any const or volatile. */
#define UMA_SHMEM_SELECT(types, prefix, op, pointer) \
  _Generic(*pointer UMA_SHMEM_##types(UMA_SHMEM_CASE, prefix, op))

#define UMA_SHMEM_BY_FIRST(types, op, ...) \
  UMA_SHMEM_SELECT(types, shmem, op, UMA_SHMEM_FIRST(__VA_ARGS__, 0))(__VA_ARGS__)
#define UMA_SHMEM_BY_SECOND(types, op, ...) \
  UMA_SHMEM_SELECT(types, shmem, op, UMA_SHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)

/* Both branches have to compile, so both select on the first pointer, wherever that is. */
#define UMA_SHMEM_IF_CTX(with, without, ...) \
  _Generic(UMA_SHMEM_FIRST(__VA_ARGS__, 0), shmem_ctx_t: with, default: without)
#define UMA_SHMEM_POINTER(...) \
  UMA_SHMEM_IF_CTX(UMA_SHMEM_SECOND(__VA_ARGS__, 0), UMA_SHMEM_FIRST(__VA_ARGS__, 0), __VA_ARGS__)
#define UMA_SHMEM_ON_CTX(types, op, ...)                                                   \
  UMA_SHMEM_IF_CTX(UMA_SHMEM_SELECT(types, shmem_ctx, op, UMA_SHMEM_POINTER(__VA_ARGS__)), \
                   UMA_SHMEM_SELECT(types, shmem, op, UMA_SHMEM_POINTER(__VA_ARGS__)),     \
                   __VA_ARGS__)(__VA_ARGS__)

#define shmem_sync(...) \
  _Generic(UMA_SHMEM_FIRST(__VA_ARGS__, 0), shmem_team_t: shmem_team_sync, default: shmem_sync) \
  (__VA_ARGS__)
/* clang-format on */

#define shmem_put(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _put, __VA_ARGS__)
#define shmem_get(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _get, __VA_ARGS__)
#define shmem_put_nbi(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _get_nbi, __VA_ARGS__)
#define shmem_put_signal(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _put_signal_nbi, __VA_ARGS__)
#define shmem_iput(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _iput, __VA_ARGS__)
#define shmem_iget(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _iget, __VA_ARGS__)
#define shmem_p(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _p, __VA_ARGS__)
#define shmem_g(...) UMA_SHMEM_ON_CTX(RMA_TYPES, _g, __VA_ARGS__)

#define shmem_atomic_add(...) UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
  UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
  UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
  UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
  UMA_SHMEM_ON_CTX(AMO_TYPES, _atomic_compare_swap_nbi, __VA_ARGS__)

#define shmem_atomic_set(...) UMA_SHMEM_ON_CTX(EXTENDED_AMO_TYPES, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) UMA_SHMEM_ON_CTX(EXTENDED_AMO_TYPES, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
  UMA_SHMEM_ON_CTX(EXTENDED_AMO_TYPES, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_fetch(...) UMA_SHMEM_ON_CTX(EXTENDED_AMO_TYPES, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
  UMA_SHMEM_ON_CTX(EXTENDED_AMO_TYPES, _atomic_fetch_nbi, __VA_ARGS__)

#define shmem_atomic_and(...) UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
  UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
  UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
  UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
  UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
  UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
  UMA_SHMEM_ON_CTX(BITWISE_AMO_TYPES, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
  UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
  UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
  UMA_SHMEM_BY_FIRST(WAIT_TYPES, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test, __VA_ARGS__)
#define shmem_test_all(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test_all, __VA_ARGS__)
#define shmem_test_any(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test_any, __VA_ARGS__)
#define shmem_test_some(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) UMA_SHMEM_BY_FIRST(WAIT_TYPES, _test_some_vector, __VA_ARGS__)

#define shmem_collect(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _collect, __VA_ARGS__)
#define shmem_fcollect(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _alltoalls, __VA_ARGS__)
#define shmem_broadcast(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _broadcast, __VA_ARGS__)
#define shmem_max_reduce(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) UMA_SHMEM_BY_SECOND(RMA_TYPES, _min_reduce, __VA_ARGS__)

#define shmem_sum_reduce(...) UMA_SHMEM_BY_SECOND(SUM_TYPES, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) UMA_SHMEM_BY_SECOND(SUM_TYPES, _prod_reduce, __VA_ARGS__)

#define shmem_and_reduce(...) UMA_SHMEM_BY_SECOND(BITWISE_TYPES, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) UMA_SHMEM_BY_SECOND(BITWISE_TYPES, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) UMA_SHMEM_BY_SECOND(BITWISE_TYPES, _xor_reduce, __VA_ARGS__)

/* Deprecated. */
#define shmem_add(...) UMA_SHMEM_BY_FIRST(AMO_TYPES, _add, __VA_ARGS__)
#define shmem_fadd(...) UMA_SHMEM_BY_FIRST(AMO_TYPES, _fadd, __VA_ARGS__)
#define shmem_inc(...) UMA_SHMEM_BY_FIRST(AMO_TYPES, _inc, __VA_ARGS__)
#define shmem_finc(...) UMA_SHMEM_BY_FIRST(AMO_TYPES, _finc, __VA_ARGS__)
#define shmem_cswap(...) UMA_SHMEM_BY_FIRST(AMO_TYPES, _cswap, __VA_ARGS__)

#define shmem_set(...) UMA_SHMEM_BY_FIRST(EXTENDED_AMO_TYPES, _set, __VA_ARGS__)
#define shmem_swap(...) UMA_SHMEM_BY_FIRST(EXTENDED_AMO_TYPES, _swap, __VA_ARGS__)
#define shmem_fetch(...) UMA_SHMEM_BY_FIRST(EXTENDED_AMO_TYPES, _fetch, __VA_ARGS__)

#endif
/* NOLINTEND(bugprone-macro-parentheses) */
#endif
