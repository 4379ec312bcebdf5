/* The one definition of OpenSHMEM's routines. The prototypes, the profiling names, the C11
 * generics, the C++ overloads and the library's entry points are all made from it.
 *
 * A row is X(result, name, operation, element, (parameters), (arguments)). The routine is called
 * shmem##name, its generic form shmem_##operation, and `element` is the type that it counts in. A
 * row that starts with C has a second routine, shmem_ctx##name, which takes a context first. */
#ifndef UMA_SHMEM_ROUTINES_H
#define UMA_SHMEM_ROUTINES_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists. */

/* ---- Types. Those in a list of ALIASES are typedefs of types in the list before it. ---- */

#define UMA_SHMEM_SIGNED(F, X, C) \
  F(X, C, int, _int) F(X, C, long, _long) F(X, C, long long, _longlong)
#define UMA_SHMEM_UNSIGNED(F, X, C) \
  F(X, C, unsigned, _uint) F(X, C, unsigned long, _ulong) F(X, C, unsigned long long, _ulonglong)
#define UMA_SHMEM_SHORTS(F, X, C) F(X, C, short, _short) F(X, C, unsigned short, _ushort)
#define UMA_SHMEM_FLOATS(F, X, C) F(X, C, float, _float) F(X, C, double, _double)
#define UMA_SHMEM_REALS(F, X, C) UMA_SHMEM_FLOATS(F, X, C) F(X, C, long double, _longdouble)
#define UMA_SHMEM_COMPLEX(F, X, C) \
  F(X, C, uma_shmem_complexf, _complexf) F(X, C, uma_shmem_complexd, _complexd)

#define UMA_SHMEM_AMO_TYPES(F, X, C) UMA_SHMEM_SIGNED(F, X, C) UMA_SHMEM_UNSIGNED(F, X, C)
#define UMA_SHMEM_EXTENDED_AMO_TYPES(F, X, C) UMA_SHMEM_AMO_TYPES(F, X, C) UMA_SHMEM_FLOATS(F, X, C)
#define UMA_SHMEM_WAIT_TYPES(F, X, C) UMA_SHMEM_AMO_TYPES(F, X, C) UMA_SHMEM_SHORTS(F, X, C)
#define UMA_SHMEM_AMO_ALIASES(F, X, C)                                           \
  F(X, C, int32_t, _int32) F(X, C, int64_t, _int64) F(X, C, ptrdiff_t, _ptrdiff) \
  F(X, C, uint32_t, _uint32) F(X, C, uint64_t, _uint64) F(X, C, size_t, _size)

#define UMA_SHMEM_BITWISE_AMO_TYPES(F, X, C) \
  UMA_SHMEM_UNSIGNED(F, X, C) F(X, C, int32_t, _int32) F(X, C, int64_t, _int64)
#define UMA_SHMEM_BITWISE_AMO_ALIASES(F, X, C) F(X, C, uint32_t, _uint32) F(X, C, uint64_t, _uint64)

#define UMA_SHMEM_RMA_TYPES(F, X, C)                     \
  UMA_SHMEM_WAIT_TYPES(F, X, C) UMA_SHMEM_REALS(F, X, C) \
  F(X, C, char, _char) F(X, C, signed char, _schar) F(X, C, unsigned char, _uchar)
#define UMA_SHMEM_SUM_TYPES(F, X, C) UMA_SHMEM_RMA_TYPES(F, X, C) UMA_SHMEM_COMPLEX(F, X, C)
#define UMA_SHMEM_RMA_ALIASES(F, X, C)                                           \
  UMA_SHMEM_AMO_ALIASES(F, X, C) F(X, C, int8_t, _int8) F(X, C, int16_t, _int16) \
  F(X, C, uint8_t, _uint8) F(X, C, uint16_t, _uint16)

#define UMA_SHMEM_BITWISE_TYPES(F, X, C)                                               \
  UMA_SHMEM_BITWISE_AMO_TYPES(F, X, C) F(X, C, int8_t, _int8) F(X, C, int16_t, _int16) \
  F(X, C, unsigned char, _uchar) F(X, C, unsigned short, _ushort)
#define UMA_SHMEM_BITWISE_ALIASES(F, X, C)                      \
  UMA_SHMEM_BITWISE_AMO_ALIASES(F, X, C) F(X, C, size_t, _size) \
  F(X, C, uint8_t, _uint8) F(X, C, uint16_t, _uint16)

#define UMA_SHMEM_SET_INTEGERS(F, X, C) UMA_SHMEM_WAIT_TYPES(F, X, C) F(X, C, unsigned char, _uchar)

/* ---- Remote memory access. N is a type's name before the verb, and S a size after it. ---- */

#define UMA_SHMEM_COPY(C, T, E, name, op)                                 \
  C(void, name, op, E, (T* dest, const T* source, size_t nelems, int pe), \
    (dest, source, nelems, pe))
#define UMA_SHMEM_SIGNAL(C, T, E, name, op)                                                   \
  C(void, name, op, E,                                                                        \
    (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t value, int sig_op, \
     int pe),                                                                                 \
    (dest, source, nelems, sig_addr, value, sig_op, pe))
#define UMA_SHMEM_CONTIGUOUS(C, T, E, N, S)                  \
  UMA_SHMEM_COPY(C, T, E, N##_put##S, put)                   \
  UMA_SHMEM_COPY(C, T, E, N##_get##S, get)                   \
  UMA_SHMEM_COPY(C, T, E, N##_put##S##_nbi, put_nbi)         \
  UMA_SHMEM_COPY(C, T, E, N##_get##S##_nbi, get_nbi)         \
  UMA_SHMEM_SIGNAL(C, T, E, N##_put##S##_signal, put_signal) \
  UMA_SHMEM_SIGNAL(C, T, E, N##_put##S##_signal_nbi, put_signal_nbi)
#define UMA_SHMEM_STRIDED(C, T, E, name, op)                                         \
  C(void, name, op, E,                                                               \
    (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
    (dest, source, dst, sst, nelems, pe))

#define UMA_SHMEM_RMA(X, C, T, N)                                     \
  UMA_SHMEM_CONTIGUOUS(C, T, T, N, )                                  \
  UMA_SHMEM_STRIDED(C, T, T, N##_iput, iput)                          \
  UMA_SHMEM_STRIDED(C, T, T, N##_iget, iget)                          \
  C(void, N##_p, p, T, (T* dest, T value, int pe), (dest, value, pe)) \
  C(T, N##_g, g, T, (const T* source, int pe), (source, pe))
#define UMA_SHMEM_SIZED_RMA(C, E, S)            \
  UMA_SHMEM_CONTIGUOUS(C, void, E, , S)         \
  UMA_SHMEM_STRIDED(C, void, E, _iput##S, iput) \
  UMA_SHMEM_STRIDED(C, void, E, _iget##S, iget)

/* ---- Atomics ---- */

#define UMA_SHMEM_UPDATE(C, R, T, N, op) \
  C(R, N##_##op, op, T, (T* dest, T value, int pe), (dest, value, pe))
#define UMA_SHMEM_FETCHING(C, T, N, op)                                      \
  UMA_SHMEM_UPDATE(C, T, T, N, op)                                           \
  C(void, N##_##op##_nbi, op##_nbi, T, (T* fetch, T* dest, T value, int pe), \
    (fetch, dest, value, pe))

#define UMA_SHMEM_AMO(X, C, T, N)                                                           \
  UMA_SHMEM_UPDATE(C, void, T, N, atomic_add)                                               \
  UMA_SHMEM_FETCHING(C, T, N, atomic_fetch_add)                                             \
  C(void, N##_atomic_inc, atomic_inc, T, (T* dest, int pe), (dest, pe))                     \
  C(T, N##_atomic_fetch_inc, atomic_fetch_inc, T, (T* dest, int pe), (dest, pe))            \
  C(void, N##_atomic_fetch_inc_nbi, atomic_fetch_inc_nbi, T, (T* fetch, T* dest, int pe),   \
    (fetch, dest, pe))                                                                      \
  C(T, N##_atomic_compare_swap, atomic_compare_swap, T, (T* dest, T cond, T value, int pe), \
    (dest, cond, value, pe))                                                                \
  C(void, N##_atomic_compare_swap_nbi, atomic_compare_swap_nbi, T,                          \
    (T* fetch, T* dest, T cond, T value, int pe), (fetch, dest, cond, value, pe))
#define UMA_SHMEM_EXTENDED_AMO(X, C, T, N)                                                \
  UMA_SHMEM_UPDATE(C, void, T, N, atomic_set)                                             \
  UMA_SHMEM_FETCHING(C, T, N, atomic_swap)                                                \
  C(T, N##_atomic_fetch, atomic_fetch, T, (const T* source, int pe), (source, pe))        \
  C(void, N##_atomic_fetch_nbi, atomic_fetch_nbi, T, (T* fetch, const T* source, int pe), \
    (fetch, source, pe))
#define UMA_SHMEM_BITWISE_AMO(X, C, T, N)                                                   \
  UMA_SHMEM_UPDATE(C, void, T, N, atomic_and) UMA_SHMEM_FETCHING(C, T, N, atomic_fetch_and) \
  UMA_SHMEM_UPDATE(C, void, T, N, atomic_or) UMA_SHMEM_FETCHING(C, T, N, atomic_fetch_or)   \
  UMA_SHMEM_UPDATE(C, void, T, N, atomic_xor) UMA_SHMEM_FETCHING(C, T, N, atomic_fetch_xor)

/* Deprecated. Programs use them on more types than the specification lists. */
#define UMA_SHMEM_OLD_AMO(X, C, T, N)                                     \
  X(void, N##_add, add, T, (T* dest, T value, int pe), (dest, value, pe)) \
  X(T, N##_fadd, fadd, T, (T* dest, T value, int pe), (dest, value, pe))  \
  X(void, N##_inc, inc, T, (T* dest, int pe), (dest, pe))                 \
  X(T, N##_finc, finc, T, (T* dest, int pe), (dest, pe))                  \
  X(T, N##_cswap, cswap, T, (T* dest, T cond, T value, int pe), (dest, cond, value, pe))
#define UMA_SHMEM_OLD_EXTENDED_AMO(X, C, T, N)                            \
  X(void, N##_set, set, T, (T* dest, T value, int pe), (dest, value, pe)) \
  X(T, N##_swap, swap, T, (T* dest, T value, int pe), (dest, value, pe))  \
  X(T, N##_fetch, fetch, T, (const T* source, int pe), (source, pe))

/* ---- Waiting and testing. V is the type of the value, or of the values, to compare with. ---- */

#define UMA_SHMEM_WATCH(X, R, T, V, N, op)                                                  \
  X(R, N##_##op, op, T, (T* ivars, size_t nelems, const int* status, int cmp, V cmp_value), \
    (ivars, nelems, status, cmp, cmp_value))
#define UMA_SHMEM_WATCH_SOME(X, T, V, N, op)                                             \
  X(size_t, N##_##op, op, T,                                                             \
    (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, V cmp_value), \
    (ivars, nelems, indices, status, cmp, cmp_value))
#define UMA_SHMEM_WATCHES(X, T, V, N, S)                 \
  UMA_SHMEM_WATCH(X, void, T, V, N, wait_until_all##S)   \
  UMA_SHMEM_WATCH(X, size_t, T, V, N, wait_until_any##S) \
  UMA_SHMEM_WATCH_SOME(X, T, V, N, wait_until_some##S)   \
  UMA_SHMEM_WATCH(X, int, T, V, N, test_all##S)          \
  UMA_SHMEM_WATCH(X, size_t, T, V, N, test_any##S)       \
  UMA_SHMEM_WATCH_SOME(X, T, V, N, test_some##S)
#define UMA_SHMEM_WAIT(X, C, T, N)                                                                \
  X(void, N##_wait_until, wait_until, T, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value)) \
  X(int, N##_test, test, T, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))              \
  UMA_SHMEM_WATCHES(X, T, T, N, )                                                                 \
  UMA_SHMEM_WATCHES(X, T, T*, N, _vector)
/* Deprecated. */
#define UMA_SHMEM_OLD_WAIT(X, C, T, N) \
  X(void, N##_wait, wait, T, (T* ivar, T cmp_value), (ivar, cmp_value))

/* ---- Collectives on teams ---- */

#define UMA_SHMEM_ON_TEAM(X, T, E, name, op)                                        \
  X(int, name, op, E, (shmem_team_t team, T* dest, const T* source, size_t nelems), \
    (team, dest, source, nelems))
#define UMA_SHMEM_MOVES(X, T, E, N, S)                                                          \
  UMA_SHMEM_ON_TEAM(X, T, E, N##_collect##S, collect)                                           \
  UMA_SHMEM_ON_TEAM(X, T, E, N##_fcollect##S, fcollect)                                         \
  UMA_SHMEM_ON_TEAM(X, T, E, N##_alltoall##S, alltoall)                                         \
  X(int, N##_alltoalls##S, alltoalls, E,                                                        \
    (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
    (team, dest, source, dst, sst, nelems))                                                     \
  X(int, N##_broadcast##S, broadcast, E,                                                        \
    (shmem_team_t team, T* dest, const T* source, size_t nelems, int PE_root),                  \
    (team, dest, source, nelems, PE_root))
#define UMA_SHMEM_COLLECTIVES(X, C, T, N) UMA_SHMEM_MOVES(X, T, T, N, )

#define UMA_SHMEM_REDUCE(X, T, N, op) UMA_SHMEM_ON_TEAM(X, T, T, N##_##op, op)
#define UMA_SHMEM_BITWISE_REDUCE(X, C, T, N)                                 \
  UMA_SHMEM_REDUCE(X, T, N, and_reduce) UMA_SHMEM_REDUCE(X, T, N, or_reduce) \
  UMA_SHMEM_REDUCE(X, T, N, xor_reduce)
#define UMA_SHMEM_ORDER_REDUCE(X, C, T, N) \
  UMA_SHMEM_REDUCE(X, T, N, max_reduce) UMA_SHMEM_REDUCE(X, T, N, min_reduce)
#define UMA_SHMEM_SUM_REDUCE(X, C, T, N) \
  UMA_SHMEM_REDUCE(X, T, N, sum_reduce) UMA_SHMEM_REDUCE(X, T, N, prod_reduce)

/* ---- Collectives on active sets, all deprecated ---- */

#define UMA_SHMEM_SET_PARAMETERS int PE_start, int logPE_stride, int PE_size, long* pSync
#define UMA_SHMEM_SET_ARGUMENTS PE_start, logPE_stride, PE_size, pSync
#define UMA_SHMEM_ON_SET(X, E, name, op)                                                          \
  X(void, name, op, E, (void* dest, const void* source, size_t nelems, UMA_SHMEM_SET_PARAMETERS), \
    (dest, source, nelems, UMA_SHMEM_SET_ARGUMENTS))
#define UMA_SHMEM_SET_MOVES(X, E, S)                                                        \
  UMA_SHMEM_ON_SET(X, E, _collect##S, collect)                                              \
  UMA_SHMEM_ON_SET(X, E, _fcollect##S, fcollect)                                            \
  UMA_SHMEM_ON_SET(X, E, _alltoall##S, alltoall)                                            \
  X(void, _alltoalls##S, alltoalls, E,                                                      \
    (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,           \
     UMA_SHMEM_SET_PARAMETERS),                                                             \
    (dest, source, dst, sst, nelems, UMA_SHMEM_SET_ARGUMENTS))                              \
  X(void, _broadcast##S, broadcast, E,                                                      \
    (void* dest, const void* source, size_t nelems, int PE_root, UMA_SHMEM_SET_PARAMETERS), \
    (dest, source, nelems, PE_root, UMA_SHMEM_SET_ARGUMENTS))

#define UMA_SHMEM_TO_ALL(X, T, N, op)                                                    \
  X(void, N##_##op, op, T,                                                               \
    (T* dest, const T* source, int nreduce, int PE_start, int logPE_stride, int PE_size, \
     T* pWrk, long* pSync),                                                              \
    (dest, source, nreduce, PE_start, logPE_stride, PE_size, pWrk, pSync))
#define UMA_SHMEM_SUM_TO_ALL(X, C, T, N) \
  UMA_SHMEM_TO_ALL(X, T, N, sum_to_all) UMA_SHMEM_TO_ALL(X, T, N, prod_to_all)
#define UMA_SHMEM_REAL_TO_ALL(X, C, T, N) \
  UMA_SHMEM_SUM_TO_ALL(X, C, T, N)        \
  UMA_SHMEM_TO_ALL(X, T, N, max_to_all) UMA_SHMEM_TO_ALL(X, T, N, min_to_all)
#define UMA_SHMEM_INTEGER_TO_ALL(X, C, T, N)                              \
  UMA_SHMEM_REAL_TO_ALL(X, C, T, N) UMA_SHMEM_TO_ALL(X, T, N, and_to_all) \
  UMA_SHMEM_TO_ALL(X, T, N, or_to_all) UMA_SHMEM_TO_ALL(X, T, N, xor_to_all)

/* ---- Routines with no type ---- */

#define UMA_SHMEM_ONE(X, R, op, parameters, arguments) X(R, _##op, op, char, parameters, arguments)

#define UMA_SHMEM_SETUP(X)                                                                  \
  UMA_SHMEM_ONE(X, void, init, (void), ())                                                  \
  UMA_SHMEM_ONE(X, int, init_thread, (int requested, int* provided), (requested, provided)) \
  UMA_SHMEM_ONE(X, void, query_thread, (int* provided), (provided))                         \
  UMA_SHMEM_ONE(X, void, finalize, (void), ())                                              \
  UMA_SHMEM_ONE(X, void, global_exit, (int status), (status))                               \
  UMA_SHMEM_ONE(X, int, my_pe, (void), ())                                                  \
  UMA_SHMEM_ONE(X, int, n_pes, (void), ())                                                  \
  UMA_SHMEM_ONE(X, int, pe_accessible, (int pe), (pe))                                      \
  UMA_SHMEM_ONE(X, void, info_get_version, (int* major, int* minor), (major, minor))        \
  UMA_SHMEM_ONE(X, void, info_get_name, (char* name), (name))                               \
  UMA_SHMEM_ONE(X, void, pcontrol, (int level, ...), (level))

#define UMA_SHMEM_MEMORY(X)                                                                    \
  X(void*, _malloc, allocate, char, (size_t size), (size))                                     \
  X(void*, _malloc_with_hints, allocate, char, (size_t size, long hints), (size, hints))       \
  X(void*, _calloc, allocate_zeroed, char, (size_t count, size_t size), (count, size))         \
  X(void*, _align, allocate_aligned, char, (size_t alignment, size_t size), (alignment, size)) \
  X(void*, _realloc, reallocate, char, (void* ptr, size_t size), (ptr, size))                  \
  X(void, _free, release, char, (void* ptr), (ptr))                                            \
  UMA_SHMEM_ONE(X, int, addr_accessible, (const void* addr, int pe), (addr, pe))               \
  X(void*, _ptr, pointer, char, (const void* dest, int pe), (dest, pe))                        \
  X(void*, _team_ptr, pointer, char, (shmem_team_t team, const void* dest, int pe),            \
    (team, dest, pe))

#define UMA_SHMEM_TEAMS(X)                                                                      \
  UMA_SHMEM_ONE(X, int, team_my_pe, (shmem_team_t team), (team))                                \
  UMA_SHMEM_ONE(X, int, team_n_pes, (shmem_team_t team), (team))                                \
  UMA_SHMEM_ONE(X, int, team_get_config,                                                        \
    (shmem_team_t team, long config_mask, shmem_team_config_t* config),                         \
    (team, config_mask, config))                                                                \
  UMA_SHMEM_ONE(X, int, team_translate_pe,                                                      \
    (shmem_team_t src_team, int src_pe, shmem_team_t dest_team), (src_team, src_pe, dest_team)) \
  UMA_SHMEM_ONE(X, int, team_split_strided,                                                     \
    (shmem_team_t parent_team, int start, int stride, int size,                                 \
     const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team),              \
    (parent_team, start, stride, size, config, config_mask, new_team))                          \
  UMA_SHMEM_ONE(X, int, team_split_2d,                                                          \
    (shmem_team_t parent_team, int xrange,                                                      \
     const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,        \
     const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team),       \
    (parent_team, xrange, xaxis_config, xaxis_mask, xaxis_team, yaxis_config, yaxis_mask,       \
     yaxis_team))                                                                               \
  UMA_SHMEM_ONE(X, void, team_destroy, (shmem_team_t team), (team))                             \
  UMA_SHMEM_ONE(X, int, team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx),   \
    (team, options, ctx))                                                                       \
  UMA_SHMEM_ONE(X, int, ctx_create, (long options, shmem_ctx_t* ctx), (options, ctx))           \
  UMA_SHMEM_ONE(X, void, ctx_destroy, (shmem_ctx_t ctx), (ctx))                                 \
  UMA_SHMEM_ONE(X, int, ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team), (ctx, team))

#define UMA_SHMEM_ORDERING(X)                                                                \
  UMA_SHMEM_ONE(X, void, fence, (void), ())                                                  \
  UMA_SHMEM_ONE(X, void, quiet, (void), ())                                                  \
  X(void, _ctx_fence, fence, char, (shmem_ctx_t ctx), (ctx))                                 \
  X(void, _ctx_quiet, quiet, char, (shmem_ctx_t ctx), (ctx))                                 \
  X(void, _barrier_all, barrier, char, (void), ())                                           \
  X(void, _sync_all, synchronize, char, (void), ())                                              \
  X(int, _team_sync, synchronize, char, (shmem_team_t team), (team))                             \
  X(void, _barrier, barrier, char, (UMA_SHMEM_SET_PARAMETERS), (UMA_SHMEM_SET_ARGUMENTS))    \
  X(void, _sync, synchronize, char, (UMA_SHMEM_SET_PARAMETERS), (UMA_SHMEM_SET_ARGUMENTS))       \
  X(uint64_t, _signal_fetch, signal_fetch, uint64_t, (const uint64_t* sig_addr), (sig_addr)) \
  X(uint64_t, _signal_wait_until, signal_wait_until, uint64_t,                               \
    (uint64_t* sig_addr, int cmp, uint64_t cmp_value), (sig_addr, cmp, cmp_value))           \
  UMA_SHMEM_ONE(X, void, set_lock, (long* lock), (lock))                                     \
  UMA_SHMEM_ONE(X, int, test_lock, (long* lock), (lock))                                     \
  UMA_SHMEM_ONE(X, void, clear_lock, (long* lock), (lock))

/* ---- Everything ---- */

/* The routines that a generic form chooses among. */
#define UMA_SHMEM_GENERIC_ROUTINES(X, C)                     \
  UMA_SHMEM_RMA_TYPES(UMA_SHMEM_RMA, X, C)                   \
  UMA_SHMEM_RMA_TYPES(UMA_SHMEM_COLLECTIVES, X, C)           \
  UMA_SHMEM_RMA_TYPES(UMA_SHMEM_ORDER_REDUCE, X, C)          \
  UMA_SHMEM_SUM_TYPES(UMA_SHMEM_SUM_REDUCE, X, C)            \
  UMA_SHMEM_BITWISE_TYPES(UMA_SHMEM_BITWISE_REDUCE, X, C)    \
  UMA_SHMEM_AMO_TYPES(UMA_SHMEM_AMO, X, C)                   \
  UMA_SHMEM_EXTENDED_AMO_TYPES(UMA_SHMEM_EXTENDED_AMO, X, C) \
  UMA_SHMEM_BITWISE_AMO_TYPES(UMA_SHMEM_BITWISE_AMO, X, C)   \
  UMA_SHMEM_WAIT_TYPES(UMA_SHMEM_WAIT, X, C)                 \
  UMA_SHMEM_AMO_TYPES(UMA_SHMEM_OLD_AMO, X, C)               \
  UMA_SHMEM_EXTENDED_AMO_TYPES(UMA_SHMEM_OLD_EXTENDED_AMO, X, C)

#define UMA_SHMEM_ROUTINES(X, C)                                                                 \
  UMA_SHMEM_SETUP(X) UMA_SHMEM_MEMORY(X) UMA_SHMEM_TEAMS(X) UMA_SHMEM_ORDERING(X)                \
  UMA_SHMEM_GENERIC_ROUTINES(X, C)                                                               \
  UMA_SHMEM_RMA_ALIASES(UMA_SHMEM_RMA, X, C)                                                     \
  UMA_SHMEM_RMA_ALIASES(UMA_SHMEM_COLLECTIVES, X, C)                                             \
  UMA_SHMEM_RMA_ALIASES(UMA_SHMEM_ORDER_REDUCE, X, C)                                            \
  UMA_SHMEM_RMA_ALIASES(UMA_SHMEM_SUM_REDUCE, X, C)                                              \
  UMA_SHMEM_BITWISE_ALIASES(UMA_SHMEM_BITWISE_REDUCE, X, C)                                      \
  UMA_SHMEM_AMO_ALIASES(UMA_SHMEM_AMO, X, C)                                                     \
  UMA_SHMEM_AMO_ALIASES(UMA_SHMEM_EXTENDED_AMO, X, C)                                            \
  UMA_SHMEM_BITWISE_AMO_ALIASES(UMA_SHMEM_BITWISE_AMO, X, C)                                     \
  UMA_SHMEM_AMO_ALIASES(UMA_SHMEM_WAIT, X, C)                                                    \
  UMA_SHMEM_AMO_ALIASES(UMA_SHMEM_OLD_AMO, X, C)                                                 \
  UMA_SHMEM_AMO_ALIASES(UMA_SHMEM_OLD_EXTENDED_AMO, X, C)                                        \
  UMA_SHMEM_SIZED_RMA(C, uint8_t, 8) UMA_SHMEM_SIZED_RMA(C, uint16_t, 16)                        \
  UMA_SHMEM_SIZED_RMA(C, uint32_t, 32) UMA_SHMEM_SIZED_RMA(C, uint64_t, 64)                      \
  UMA_SHMEM_SIZED_RMA(C, uma_shmem_complexd, 128)                                                \
  UMA_SHMEM_CONTIGUOUS(C, void, char, , mem) UMA_SHMEM_MOVES(X, void, char, , mem)               \
  UMA_SHMEM_SET_MOVES(X, uint32_t, 32) UMA_SHMEM_SET_MOVES(X, uint64_t, 64)                      \
  UMA_SHMEM_SET_INTEGERS(UMA_SHMEM_INTEGER_TO_ALL, X, C)                                         \
  UMA_SHMEM_REALS(UMA_SHMEM_REAL_TO_ALL, X, C) UMA_SHMEM_COMPLEX(UMA_SHMEM_SUM_TO_ALL, X, C)     \
  UMA_SHMEM_WAIT_TYPES(UMA_SHMEM_OLD_WAIT, X, C) UMA_SHMEM_AMO_ALIASES(UMA_SHMEM_OLD_WAIT, X, C) \
  UMA_SHMEM_OLD_WAIT(X, C, long, )

/* Deprecated routines on a long, whose names the overloads have in C++. */
#define UMA_SHMEM_C_ROUTINES(X)                                                 \
  X(void, _wait_until, wait_until, long, (long* ivar, int cmp, long cmp_value), \
    (ivar, cmp, cmp_value))                                                     \
  X(long, _swap, swap, long, (long* dest, long value, int pe), (dest, value, pe))

/* Deprecated routines whose names are whole, and do not start with shmem. */
#define UMA_SHMEM_UNPREFIXED_ROUTINES(X)                                                           \
  X(void, start_pes, start_pes, char, (int npes), (npes))                                          \
  X(int, _my_pe, my_pe, char, (void), ())                                                          \
  X(int, _num_pes, n_pes, char, (void), ())                                                        \
  X(void*, shmalloc, allocate, char, (size_t size), (size))                                        \
  X(void*, shmemalign, allocate_aligned, char, (size_t alignment, size_t size), (alignment, size)) \
  X(void*, shrealloc, reallocate, char, (void* ptr, size_t size), (ptr, size))                     \
  X(void, shfree, release, char, (void* ptr), (ptr))

#define UMA_SHMEM_LIST(...) __VA_ARGS__

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
#endif
