/* NVSHMEM's routines for each type and each kind of caller. Every one is a single call to an
 * untyped operation, so that thousands of them take little time to read. */
#pragma once
#pragma GCC system_header

/* clang-format off */
/* NOLINTBEGIN */

/* ---- The forms of a routine: (result, name, element, parameters, conversion, operation, arguments).
 * Each argument follows a comma. ---- */

#define UMA_NVSHMEM_LIST(...) __VA_ARGS__
#define UMA_NVSHMEM_ON_STREAM(R, name, E, parameters, convert, op, arguments) \
  static inline R name parameters {                                           \
    const uma_nvshmem_call call = {#name, E, &stream};                        \
    return convert(uma_nvshmem_##op(call UMA_NVSHMEM_LIST arguments));        \
  }
#ifdef __CUDACC__
#define UMA_NVSHMEM_IN_KERNEL(where, group, R, name, E, parameters, convert, op, arguments)            \
  static inline where R name parameters {                                                              \
    return convert(uma_nvshmem::op({#name, E, uma_nvshmem::group} UMA_NVSHMEM_LIST arguments));        \
  }
#else
#define UMA_NVSHMEM_IN_KERNEL(...)
#endif
/* For the host and for one thread of a kernel. */
#ifdef __CUDA_ARCH__
#define UMA_NVSHMEM_PLAIN(...) UMA_NVSHMEM_IN_KERNEL(__host__ __device__, kThread, __VA_ARGS__)
#else
#define UMA_NVSHMEM_PLAIN(R, name, E, parameters, convert, op, arguments) \
  static inline __host__ __device__ R name parameters {                   \
    const uma_nvshmem_call call = {#name, E, NULL};                       \
    return convert(uma_nvshmem_##op(call UMA_NVSHMEM_LIST arguments));    \
  }
#endif

#define UMA_NVSHMEM_ONE(R, name, ...) UMA_NVSHMEM_PLAIN(R, nvshmem##name, __VA_ARGS__)
#define UMA_NVSHMEM_STREAMED(R, name, E, parameters, ...) \
  UMA_NVSHMEM_ONE(R, name, E, parameters, __VA_ARGS__)    \
  UMA_NVSHMEM_ON_STREAM(R, nvshmemx##name##_on_stream, E, (UMA_NVSHMEM_LIST parameters, cudaStream_t stream), __VA_ARGS__)
#define UMA_NVSHMEM_GROUPS(R, name, ...)                                           \
  UMA_NVSHMEM_IN_KERNEL(__device__, kWarp, R, nvshmemx##name##_warp, __VA_ARGS__)  \
  UMA_NVSHMEM_IN_KERNEL(__device__, kBlock, R, nvshmemx##name##_block, __VA_ARGS__)
#define UMA_NVSHMEM_EVERY(...) UMA_NVSHMEM_STREAMED(__VA_ARGS__) UMA_NVSHMEM_GROUPS(__VA_ARGS__)

/* ---- Types: (type, name, element) ---- */

#define UMA_NVSHMEM_TYPE(X, T, name, kind) X(T, name, UMA_NVSHMEM_##kind + sizeof(T))
#define UMA_NVSHMEM_BITWISE_ATOMIC_TYPES(X)                                                           \
  UMA_NVSHMEM_TYPE(X, unsigned, _uint, UNSIGNED) UMA_NVSHMEM_TYPE(X, unsigned long, _ulong, UNSIGNED) \
  UMA_NVSHMEM_TYPE(X, unsigned long long, _ulonglong, UNSIGNED)                                       \
  UMA_NVSHMEM_TYPE(X, int32_t, _int32, SIGNED) UMA_NVSHMEM_TYPE(X, uint32_t, _uint32, UNSIGNED)       \
  UMA_NVSHMEM_TYPE(X, int64_t, _int64, SIGNED) UMA_NVSHMEM_TYPE(X, uint64_t, _uint64, UNSIGNED)
#define UMA_NVSHMEM_SIGNED_ATOMIC_TYPES(X)                                        \
  UMA_NVSHMEM_TYPE(X, int, _int, SIGNED) UMA_NVSHMEM_TYPE(X, long, _long, SIGNED) \
  UMA_NVSHMEM_TYPE(X, long long, _longlong, SIGNED) UMA_NVSHMEM_TYPE(X, ptrdiff_t, _ptrdiff, SIGNED)
#define UMA_NVSHMEM_ATOMIC_TYPES(X) \
  UMA_NVSHMEM_BITWISE_ATOMIC_TYPES(X) UMA_NVSHMEM_SIGNED_ATOMIC_TYPES(X) UMA_NVSHMEM_TYPE(X, size_t, _size, UNSIGNED)
#define UMA_NVSHMEM_WAIT_TYPES(X) \
  UMA_NVSHMEM_ATOMIC_TYPES(X) UMA_NVSHMEM_TYPE(X, short, _short, SIGNED) UMA_NVSHMEM_TYPE(X, unsigned short, _ushort, UNSIGNED)
#define UMA_NVSHMEM_BITWISE_TYPES(X)                                                                            \
  UMA_NVSHMEM_BITWISE_ATOMIC_TYPES(X) UMA_NVSHMEM_TYPE(X, size_t, _size, UNSIGNED)                              \
  UMA_NVSHMEM_TYPE(X, unsigned char, _uchar, UNSIGNED) UMA_NVSHMEM_TYPE(X, unsigned short, _ushort, UNSIGNED)   \
  UMA_NVSHMEM_TYPE(X, int8_t, _int8, SIGNED) UMA_NVSHMEM_TYPE(X, uint8_t, _uint8, UNSIGNED)                     \
  UMA_NVSHMEM_TYPE(X, int16_t, _int16, SIGNED) UMA_NVSHMEM_TYPE(X, uint16_t, _uint16, UNSIGNED)
#define UMA_NVSHMEM_REAL_TYPES(X) UMA_NVSHMEM_TYPE(X, float, _float, REAL) UMA_NVSHMEM_TYPE(X, double, _double, REAL)
#ifdef __cplusplus
#define UMA_NVSHMEM_NARROW_TYPES(X) UMA_NVSHMEM_TYPE(X, __half, _half, REAL) UMA_NVSHMEM_TYPE(X, __nv_bfloat16, _bfloat16, BFLOAT)
#else
#define UMA_NVSHMEM_NARROW_TYPES(X)
#endif
#define UMA_NVSHMEM_ALL_TYPES(X)                                                                                    \
  UMA_NVSHMEM_BITWISE_TYPES(X) UMA_NVSHMEM_SIGNED_ATOMIC_TYPES(X) UMA_NVSHMEM_REAL_TYPES(X) UMA_NVSHMEM_NARROW_TYPES(X) \
  UMA_NVSHMEM_TYPE(X, char, _char, SIGNED) UMA_NVSHMEM_TYPE(X, signed char, _schar, SIGNED)                         \
  UMA_NVSHMEM_TYPE(X, short, _short, SIGNED)

#define UMA_NVSHMEM_CONVERSIONS(T, N, E)                                   \
  static inline __host__ __device__ uint64_t uma_nvshmem_from##N(T value) { \
    uint64_t bits = 0;                                                     \
    __builtin_memcpy(&bits, &value, sizeof value);                         \
    return bits;                                                           \
  }                                                                        \
  static inline __host__ __device__ T uma_nvshmem_to##N(uint64_t bits) {   \
    T value;                                                               \
    __builtin_memcpy((void*)&value, &bits, sizeof value);                  \
    return value;                                                          \
  }
UMA_NVSHMEM_ALL_TYPES(UMA_NVSHMEM_CONVERSIONS)

/* ---- Queries ---- */

UMA_NVSHMEM_ONE(int, _my_pe, 0, (void), , team_rank, (, NVSHMEM_TEAM_WORLD))
UMA_NVSHMEM_ONE(int, _n_pes, 0, (void), , team_size, (, NVSHMEM_TEAM_WORLD))
UMA_NVSHMEM_ONE(int, _team_my_pe, 0, (nvshmem_team_t team), , team_rank, (, team))
UMA_NVSHMEM_ONE(int, _team_n_pes, 0, (nvshmem_team_t team), , team_size, (, team))
UMA_NVSHMEM_ONE(int, _team_translate_pe, 0, (nvshmem_team_t from, int pe, nvshmem_team_t to), , translate, (, from, pe, to))
UMA_NVSHMEM_ONE(void*, _ptr, 0, (const void* address, int pe), , pointer, (, address, pe))
UMA_NVSHMEM_ONE(void*, x_mc_ptr, 0, (nvshmem_team_t team, const void* address), , multicast_pointer, (, team, address))
UMA_NVSHMEM_ONE(void, _global_exit, 0, (int status), , end_job, (, status))

static inline __host__ __device__ void nvshmem_info_get_version(int* major_version, int* minor_version) {
  *major_version = NVSHMEM_MAJOR_VERSION;
  *minor_version = NVSHMEM_MINOR_VERSION;
}
static inline __host__ __device__ void nvshmemx_vendor_get_version_info(int* major_version, int* minor_version, int* patch) {
  *major_version = NVSHMEM_VENDOR_MAJOR_VERSION;
  *minor_version = NVSHMEM_VENDOR_MINOR_VERSION;
  *patch = NVSHMEM_VENDOR_PATCH_VERSION;
}
static inline __host__ __device__ void nvshmem_info_get_name(char* name) {
  __builtin_memcpy(name, NVSHMEM_VENDOR_STRING, sizeof NVSHMEM_VENDOR_STRING);
}

/* ---- Puts and gets ---- */

#define UMA_NVSHMEM_TRANSFER(T, name, E, op) \
  UMA_NVSHMEM_EVERY(void, name, E, (T* dest, const T* source, size_t count, int pe), , op, (, dest, source, count, pe))
#define UMA_NVSHMEM_STRIDED(T, name, E, op)                                                                                  \
  UMA_NVSHMEM_EVERY(void, name, E, (T* dest, const T* source, ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count, int pe), \
                    , op, (, dest, source, dest_stride, source_stride, count, pe))
#define UMA_NVSHMEM_SIGNALLED(T, name, E, put)                                                                                \
  UMA_NVSHMEM_EVERY(void, name, E, (T* dest, const T* source, size_t count, uint64_t* word, uint64_t value, int op, int pe), \
                    , put, (, dest, source, count, word, value, op, pe))
#define UMA_NVSHMEM_CONTIGUOUS(T, put_name, get_name, E)                                            \
  UMA_NVSHMEM_TRANSFER(T, put_name, E, put) UMA_NVSHMEM_TRANSFER(T, put_name##_nbi, E, put_nbi)     \
  UMA_NVSHMEM_TRANSFER(T, get_name, E, get) UMA_NVSHMEM_TRANSFER(T, get_name##_nbi, E, get_nbi)     \
  UMA_NVSHMEM_SIGNALLED(T, put_name##_signal, E, put_signal) UMA_NVSHMEM_SIGNALLED(T, put_name##_signal_nbi, E, put_signal_nbi)
#define UMA_NVSHMEM_SIZED(bits)                                                       \
  UMA_NVSHMEM_CONTIGUOUS(void, _put##bits, _get##bits, UMA_NVSHMEM_UNSIGNED + bits / 8) \
  UMA_NVSHMEM_STRIDED(void, _iput##bits, UMA_NVSHMEM_UNSIGNED + bits / 8, iput)       \
  UMA_NVSHMEM_STRIDED(void, _iget##bits, UMA_NVSHMEM_UNSIGNED + bits / 8, iget)
#define UMA_NVSHMEM_ACCESSES(T, N, E)                                                                              \
  UMA_NVSHMEM_CONTIGUOUS(T, N##_put, N##_get, E)                                                                   \
  UMA_NVSHMEM_STRIDED(T, N##_iput, E, iput) UMA_NVSHMEM_STRIDED(T, N##_iget, E, iget)                              \
  UMA_NVSHMEM_STREAMED(void, N##_p, E, (T* dest, T value, int pe), , store, (, dest, uma_nvshmem_from##N(value), pe)) \
  UMA_NVSHMEM_STREAMED(T, N##_g, E, (const T* source, int pe), uma_nvshmem_to##N, load, (, source, pe))

UMA_NVSHMEM_ALL_TYPES(UMA_NVSHMEM_ACCESSES)
UMA_NVSHMEM_SIZED(8) UMA_NVSHMEM_SIZED(16) UMA_NVSHMEM_SIZED(32) UMA_NVSHMEM_SIZED(64) UMA_NVSHMEM_SIZED(128)
UMA_NVSHMEM_CONTIGUOUS(void, _putmem, _getmem, UMA_NVSHMEM_UNSIGNED + 1)

UMA_NVSHMEM_ONE(void, _fence, 0, (void), , fence, ())
UMA_NVSHMEM_ONE(void, _quiet, 0, (void), , quiet, ())
UMA_NVSHMEM_ON_STREAM(void, nvshmemx_quiet_on_stream, 0, (cudaStream_t stream), , quiet, ())

/* ---- Atomics ---- */

#define UMA_NVSHMEM_UPDATES(T, N, E, name, fetching_name, op)                                                     \
  UMA_NVSHMEM_ONE(void, name, E, (T* dest, T value, int pe), , update, (, op, dest, uma_nvshmem_from##N(value), pe)) \
  UMA_NVSHMEM_ONE(T, fetching_name, E, (T* dest, T value, int pe), uma_nvshmem_to##N, fetch_update,               \
                  (, op, dest, uma_nvshmem_from##N(value), pe))
#define UMA_NVSHMEM_MOVING_ATOMICS(T, N, E)                                      \
  UMA_NVSHMEM_UPDATES(T, N, E, N##_atomic_set, N##_atomic_swap, UMA_NVSHMEM_SET) \
  UMA_NVSHMEM_ONE(T, N##_atomic_fetch, E, (const T* source, int pe), uma_nvshmem_to##N, fetch, (, source, pe))
#define UMA_NVSHMEM_INTEGER_ATOMICS(T, N, E)                                                                        \
  UMA_NVSHMEM_MOVING_ATOMICS(T, N, E)                                                                               \
  UMA_NVSHMEM_UPDATES(T, N, E, N##_atomic_add, N##_atomic_fetch_add, UMA_NVSHMEM_SUM)                               \
  UMA_NVSHMEM_ONE(void, N##_atomic_inc, E, (T* dest, int pe), , update, (, UMA_NVSHMEM_SUM, dest, 1, pe))           \
  UMA_NVSHMEM_ONE(T, N##_atomic_fetch_inc, E, (T* dest, int pe), uma_nvshmem_to##N, fetch_update, (, UMA_NVSHMEM_SUM, dest, 1, pe)) \
  UMA_NVSHMEM_ONE(T, N##_atomic_compare_swap, E, (T* dest, T expected, T value, int pe), uma_nvshmem_to##N,         \
                  compare_swap, (, dest, uma_nvshmem_from##N(expected), uma_nvshmem_from##N(value), pe))
#define UMA_NVSHMEM_REAL_ATOMICS(T, N, E) \
  UMA_NVSHMEM_MOVING_ATOMICS(T, N, E) UMA_NVSHMEM_UPDATES(T, N, E, x##N##_atomic_add, x##N##_atomic_fetch_add, UMA_NVSHMEM_SUM)
#define UMA_NVSHMEM_BITWISE_ATOMICS(T, N, E)                                          \
  UMA_NVSHMEM_UPDATES(T, N, E, N##_atomic_and, N##_atomic_fetch_and, UMA_NVSHMEM_AND) \
  UMA_NVSHMEM_UPDATES(T, N, E, N##_atomic_or, N##_atomic_fetch_or, UMA_NVSHMEM_OR)    \
  UMA_NVSHMEM_UPDATES(T, N, E, N##_atomic_xor, N##_atomic_fetch_xor, UMA_NVSHMEM_XOR)

UMA_NVSHMEM_ATOMIC_TYPES(UMA_NVSHMEM_INTEGER_ATOMICS)
UMA_NVSHMEM_REAL_TYPES(UMA_NVSHMEM_REAL_ATOMICS)
UMA_NVSHMEM_BITWISE_ATOMIC_TYPES(UMA_NVSHMEM_BITWISE_ATOMICS)

/* ---- Signals, waits and tests ---- */

#define UMA_NVSHMEM_WORD (UMA_NVSHMEM_UNSIGNED + 8)
UMA_NVSHMEM_ONE(void, x_signal_op, UMA_NVSHMEM_WORD, (uint64_t* word, uint64_t value, int op, int pe), , signal, (, word, value, op, pe))
UMA_NVSHMEM_ON_STREAM(void, nvshmemx_signal_op_on_stream, UMA_NVSHMEM_WORD,
                      (uint64_t* word, uint64_t value, int op, int pe, cudaStream_t stream), , signal, (, word, value, op, pe))
UMA_NVSHMEM_ONE(uint64_t, _signal_fetch, UMA_NVSHMEM_WORD, (const uint64_t* word), , read, (, word))
UMA_NVSHMEM_ONE(uint64_t, _signal_wait_until, UMA_NVSHMEM_WORD, (uint64_t* word, int compare, uint64_t value), , await, (, word, compare, value))
UMA_NVSHMEM_ON_STREAM(void, nvshmemx_signal_wait_until_on_stream, UMA_NVSHMEM_WORD,
                      (uint64_t* word, int compare, uint64_t value, cudaStream_t stream), (void), await, (, word, compare, value))

#define UMA_NVSHMEM_ON_SET(FORM, R, T, N, name, E, op, quorum)                                                    \
  FORM(R, name, E, (T* words, size_t count, const int* excluded, int compare, T value), (R), op,                  \
       (, quorum, words, count, NULL, excluded, compare, uma_nvshmem_from##N(value), NULL))                       \
  FORM(R, name##_vector, E, (T* words, size_t count, const int* excluded, int compare, const T* values), (R), op, \
       (, quorum, words, count, NULL, excluded, compare, 0, values))
#define UMA_NVSHMEM_ON_SOME(T, N, name, E, op)                                                                              \
  UMA_NVSHMEM_ONE(size_t, name, E, (T* words, size_t count, size_t* indices, const int* excluded, int compare, T value), , op, \
                  (, UMA_NVSHMEM_SOME, words, count, indices, excluded, compare, uma_nvshmem_from##N(value), NULL))         \
  UMA_NVSHMEM_ONE(size_t, name##_vector, E, (T* words, size_t count, size_t* indices, const int* excluded, int compare, const T* values), \
                  , op, (, UMA_NVSHMEM_SOME, words, count, indices, excluded, compare, 0, values))
#define UMA_NVSHMEM_WAITS(T, N, E)                                                                              \
  UMA_NVSHMEM_STREAMED(void, N##_wait_until, E, (T* word, int compare, T value), (void), await,                 \
                       (, word, compare, uma_nvshmem_from##N(value)))                                           \
  UMA_NVSHMEM_ONE(int, N##_test, E, (T* word, int compare, T value), (int), test_set,                           \
                  (, UMA_NVSHMEM_ALL, word, 1, NULL, NULL, compare, uma_nvshmem_from##N(value), NULL))          \
  UMA_NVSHMEM_ON_SET(UMA_NVSHMEM_STREAMED, void, T, N, N##_wait_until_all, E, await_set, UMA_NVSHMEM_ALL)       \
  UMA_NVSHMEM_ON_SET(UMA_NVSHMEM_ONE, size_t, T, N, N##_wait_until_any, E, await_set, UMA_NVSHMEM_ANY)          \
  UMA_NVSHMEM_ON_SET(UMA_NVSHMEM_ONE, int, T, N, N##_test_all, E, test_set, UMA_NVSHMEM_ALL)                    \
  UMA_NVSHMEM_ON_SET(UMA_NVSHMEM_ONE, size_t, T, N, N##_test_any, E, test_set, UMA_NVSHMEM_ANY)                 \
  UMA_NVSHMEM_ON_SOME(T, N, N##_wait_until_some, E, await_set) UMA_NVSHMEM_ON_SOME(T, N, N##_test_some, E, test_set)

UMA_NVSHMEM_WAIT_TYPES(UMA_NVSHMEM_WAITS)

/* ---- Collectives ---- */

#define UMA_NVSHMEM_ON_WORLD(name, op)                                                \
  UMA_NVSHMEM_ONE(void, name, 0, (void), (void), op, (, NVSHMEM_TEAM_WORLD))          \
  UMA_NVSHMEM_GROUPS(void, name, 0, (void), (void), op, (, NVSHMEM_TEAM_WORLD))       \
  UMA_NVSHMEM_ON_STREAM(void, nvshmemx##name##_on_stream, 0, (cudaStream_t stream), (void), op, (, NVSHMEM_TEAM_WORLD))
UMA_NVSHMEM_ON_WORLD(_barrier_all, barrier)
UMA_NVSHMEM_ON_WORLD(_sync_all, sync)
UMA_NVSHMEM_EVERY(int, _barrier, 0, (nvshmem_team_t team), , barrier, (, team))
UMA_NVSHMEM_EVERY(int, _team_sync, 0, (nvshmem_team_t team), , sync, (, team))
UMA_NVSHMEM_EVERY(int, _sync, 0, (nvshmem_team_t team), , sync, (, team))

#define UMA_NVSHMEM_MOVES(T, E, broadcast_name, gather_name, alltoall_name)                                          \
  UMA_NVSHMEM_EVERY(int, broadcast_name, E, (nvshmem_team_t team, T* dest, const T* source, size_t count, int root), \
                    , broadcast, (, team, dest, source, count, root))                                                \
  UMA_NVSHMEM_EVERY(int, gather_name, E, (nvshmem_team_t team, T* dest, const T* source, size_t count),              \
                    , gather, (, team, dest, source, count))                                                         \
  UMA_NVSHMEM_EVERY(int, alltoall_name, E, (nvshmem_team_t team, T* dest, const T* source, size_t count),            \
                    , alltoall, (, team, dest, source, count))
#define UMA_NVSHMEM_REDUCTIONS(T, name, E, op)                                                                  \
  UMA_NVSHMEM_EVERY(int, name##_reduce, E, (nvshmem_team_t team, T* dest, const T* source, size_t count),       \
                    , reduce, (, op, team, dest, source, count))                                                \
  UMA_NVSHMEM_EVERY(int, name##_reducescatter, E, (nvshmem_team_t team, T* dest, const T* source, size_t count), \
                    , reduce_scatter, (, op, team, dest, source, count))
#define UMA_NVSHMEM_COLLECTIVES(T, N, E)                                                                             \
  UMA_NVSHMEM_MOVES(T, E, N##_broadcast, N##_fcollect, N##_alltoall)                                                 \
  UMA_NVSHMEM_REDUCTIONS(T, N##_sum, E, UMA_NVSHMEM_SUM) UMA_NVSHMEM_REDUCTIONS(T, N##_prod, E, UMA_NVSHMEM_PRODUCT) \
  UMA_NVSHMEM_REDUCTIONS(T, N##_min, E, UMA_NVSHMEM_MIN) UMA_NVSHMEM_REDUCTIONS(T, N##_max, E, UMA_NVSHMEM_MAX)
#define UMA_NVSHMEM_BITWISE_REDUCTIONS(T, N, E)                                                            \
  UMA_NVSHMEM_REDUCTIONS(T, N##_and, E, UMA_NVSHMEM_AND) UMA_NVSHMEM_REDUCTIONS(T, N##_or, E, UMA_NVSHMEM_OR) \
  UMA_NVSHMEM_REDUCTIONS(T, N##_xor, E, UMA_NVSHMEM_XOR)

UMA_NVSHMEM_ALL_TYPES(UMA_NVSHMEM_COLLECTIVES)
UMA_NVSHMEM_BITWISE_TYPES(UMA_NVSHMEM_BITWISE_REDUCTIONS)
UMA_NVSHMEM_MOVES(void, UMA_NVSHMEM_UNSIGNED + 1, _broadcastmem, _fcollectmem, _alltoallmem)

/* NOLINTEND */
    /* clang-format on */
