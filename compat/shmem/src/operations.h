// The operations that uma_shmem/routines.h names. Each serves all types: the Call has the element.
#pragma once

#include <uma/posted.h>

#include <cstring>

#include "compat/shmem/src/active_sets.h"

namespace uma::shmem {

// ---- runtime.cc ----

void init(const Call& call);
int init_thread(const Call& call, int requested, int* provided, uma_team world = UMA_WORLD);
void start_pes(const Call& call, int unused);
void finalize(const Call& call);
[[noreturn]] void global_exit(const Call& call, int status);
void query_thread(const Call& call, int* provided);
int my_pe(const Call& call);
int n_pes(const Call& call);
int pe_accessible(const Call& call, int pe);
int addr_accessible(const Call& call, const void* address, int pe);
void* pointer(const Call& call, const void* address, int pe);
void* pointer(const Call& call, shmem_team_t team, const void* address, int pe);
void info_get_version(const Call& call, int* major, int* minor);
void info_get_name(const Call& call, char* name);
// It is there for a profiler to replace.
inline void pcontrol(const Call& /*call*/, int /*level*/) {}

// ---- heap.cc ----

void* allocate(const Call& call, size_t bytes, long hints = 0);
void* allocate_zeroed(const Call& call, size_t count, size_t size, size_t alignment = 1);
void* allocate_aligned(const Call& call, size_t alignment, size_t bytes);
void* reallocate(const Call& call, void* block, size_t bytes);
void release(const Call& call, void* block);

// ---- teams.cc ----

int team_my_pe(const Call& call, shmem_team_t team);
int team_n_pes(const Call& call, shmem_team_t team);
int team_get_config(const Call& call, shmem_team_t team, long mask, shmem_team_config_t* config);
int team_translate_pe(const Call& call, shmem_team_t from, int pe, shmem_team_t to);
int team_split_strided(const Call& call, shmem_team_t parent, int start, int stride, int size,
                       const shmem_team_config_t* config, long mask, shmem_team_t* team);
int team_split_2d(const Call& call, shmem_team_t parent, int xrange,
                  const shmem_team_config_t* row_config, long row_mask, shmem_team_t* row,
                  const shmem_team_config_t* column_config, long column_mask, shmem_team_t* column);
void team_destroy(const Call& call, shmem_team_t team);
int team_create_ctx(const Call& call, shmem_team_t team, long options, shmem_ctx_t* context);
int ctx_create(const Call& call, long options, shmem_ctx_t* context);
void ctx_destroy(const Call& call, shmem_ctx_t context);
int ctx_get_team(const Call& call, shmem_ctx_t context, shmem_team_t* team);

// ---- access.cc ----

void put(const Call& call, void* dest, const void* source, size_t count, int pe);
void get(const Call& call, void* dest, const void* source, size_t count, int pe);
void put_signal(const Call& call, void* dest, const void* source, size_t count, uint64_t* signal,
                uint64_t value, int op, int pe);
void iput(const Call& call, void* dest, const void* source, ptrdiff_t dest_stride,
          ptrdiff_t source_stride, size_t count, int pe);
void iget(const Call& call, void* dest, const void* source, ptrdiff_t dest_stride,
          ptrdiff_t source_stride, size_t count, int pe);
void fence(const Call& call, shmem_ctx_t context = SHMEM_CTX_DEFAULT);
void quiet(const Call& call, shmem_ctx_t context = SHMEM_CTX_DEFAULT);

// They are the same as the blocking forms, except under --check and --shake.
void put_nbi(const Call& call, void* dest, const void* source, size_t count, int pe);
void get_nbi(const Call& call, void* dest, const void* source, size_t count, int pe);
void put_signal_nbi(const Call& call, void* dest, const void* source, size_t count,
                    uint64_t* signal, uint64_t value, int op, int pe);
// Gives a non-blocking atomic's result to the program. It has the size of the call's element.
void deliver_nbi(const Call& call, void* result, uint64_t bits);
// What a quiet does for those.
void finish_nonblocking(const Call& call);

template <class T>
void p(const Call& call, T* dest, T value, int pe) {
  put(call, dest, &value, 1, pe);
}

template <class T>
T g(const Call& call, const T* source, int pe) {
  T value;
  get(call, &value, source, 1, pe);
  return value;
}

// ---- atomics.cc ----

// An element of any type, in the low bytes of a word.
struct Word {
  uint64_t bits = 0;

  template <class T>
  Word(T value) {
    std::memcpy(&bits, &value, sizeof value);
  }
  template <class T>
  operator T() const {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
};

void post_update(const Call& call, uma_post_op op, void* dest, Word value, int pe);
Word fetch_update(const Call& call, uma_post_op op, void* dest, Word value, int pe);
Word atomic_compare_swap(const Call& call, void* dest, Word expected, Word value, int pe);
Word atomic_fetch(const Call& call, const void* source, int pe);
// An acquiring load, from any pointer.
Word load_word(const Call& call, const void* word);

template <uma_post_op kOp>
void posted(const Call& call, void* dest, Word value, int pe) {
  post_update(call, kOp, dest, value, pe);
}
template <uma_post_op kOp>
Word fetching(const Call& call, void* dest, Word value, int pe) {
  return fetch_update(call, kOp, dest, value, pe);
}
inline void atomic_inc(const Call& call, void* dest, int pe) {
  post_update(call, UMA_POST_ADD, dest, 1, pe);
}
inline Word atomic_fetch_inc(const Call& call, void* dest, int pe) {
  return fetch_update(call, UMA_POST_ADD, dest, 1, pe);
}
inline constexpr auto& atomic_set = posted<UMA_POST_SET>;
inline constexpr auto& atomic_add = posted<UMA_POST_ADD>;
inline constexpr auto& atomic_and = posted<UMA_POST_AND>;
inline constexpr auto& atomic_or = posted<UMA_POST_OR>;
inline constexpr auto& atomic_xor = posted<UMA_POST_XOR>;
inline constexpr auto& atomic_swap = fetching<UMA_POST_SET>;
inline constexpr auto& atomic_fetch_add = fetching<UMA_POST_ADD>;
inline constexpr auto& atomic_fetch_and = fetching<UMA_POST_AND>;
inline constexpr auto& atomic_fetch_or = fetching<UMA_POST_OR>;
inline constexpr auto& atomic_fetch_xor = fetching<UMA_POST_XOR>;

// The form of an atomic that leaves its result in memory.
template <auto& kAtomic>
inline constexpr auto stored = []<class T>(const Call& call, T* result, auto... arguments) {
  const Word old = kAtomic(call, arguments...);
  deliver_nbi(call, &call.out(result, "fetch"), old.bits);
};
inline constexpr auto atomic_fetch_nbi = stored<atomic_fetch>;
inline constexpr auto atomic_swap_nbi = stored<atomic_swap>;
inline constexpr auto atomic_compare_swap_nbi = stored<atomic_compare_swap>;
inline constexpr auto atomic_fetch_inc_nbi = stored<atomic_fetch_inc>;
inline constexpr auto atomic_fetch_add_nbi = stored<atomic_fetch_add>;
inline constexpr auto atomic_fetch_and_nbi = stored<atomic_fetch_and>;
inline constexpr auto atomic_fetch_or_nbi = stored<atomic_fetch_or>;
inline constexpr auto atomic_fetch_xor_nbi = stored<atomic_fetch_xor>;

// The deprecated names.
inline constexpr auto& add = atomic_add;
inline constexpr auto& fadd = atomic_fetch_add;
inline constexpr auto& inc = atomic_inc;
inline constexpr auto& finc = atomic_fetch_inc;
inline constexpr auto& cswap = atomic_compare_swap;
inline constexpr auto& set = atomic_set;
inline constexpr auto& swap = atomic_swap;
inline constexpr auto& fetch = atomic_fetch;

// ---- waits.cc ----

// What elements are compared with: one value for all, or a value for each.
struct Wanted {
  Word value = 0;
  const void* values = nullptr;
  bool has_each = false;

  template <class T>
  Wanted(T one) : value(one) {}
  template <class T>
  Wanted(T* each) : values(each), has_each(true) {}
};

void wait_until(const Call& call, const void* word, int compare, Wanted wanted);
int test(const Call& call, const void* word, int compare, Wanted wanted);
void wait_until_all(const Call& call, const void* words, size_t count, const int* excluded,
                    int compare, Wanted wanted);
int test_all(const Call& call, const void* words, size_t count, const int* excluded, int compare,
             Wanted wanted);
size_t wait_until_any(const Call& call, const void* words, size_t count, const int* excluded,
                      int compare, Wanted wanted);
size_t test_any(const Call& call, const void* words, size_t count, const int* excluded, int compare,
                Wanted wanted);
size_t wait_until_some(const Call& call, const void* words, size_t count, size_t* indices,
                       const int* excluded, int compare, Wanted wanted);
size_t test_some(const Call& call, const void* words, size_t count, size_t* indices,
                 const int* excluded, int compare, Wanted wanted);
uint64_t signal_fetch(const Call& call, const uint64_t* signal);
uint64_t signal_wait_until(const Call& call, const uint64_t* signal, int compare, uint64_t value);

inline constexpr auto& wait_until_all_vector = wait_until_all;
inline constexpr auto& wait_until_any_vector = wait_until_any;
inline constexpr auto& wait_until_some_vector = wait_until_some;
inline constexpr auto& test_all_vector = test_all;
inline constexpr auto& test_any_vector = test_any;
inline constexpr auto& test_some_vector = test_some;
inline void wait(const Call& call, const void* word, Wanted unwanted) {
  wait_until(call, word, SHMEM_CMP_NE, unwanted);
}

// ---- locks.cc ----

void set_lock(const Call& call, long* lock);
int test_lock(const Call& call, long* lock);
void clear_lock(const Call& call, long* lock);

// ---- collectives.cc, on a team and on an active set ----

void barrier(const Call& call);
int barrier(const Call& call, shmem_team_t team);
void barrier(const Call& call, int start, int log_stride, int size, long* sync);
// They need not complete puts.
void synchronize(const Call& call);
int synchronize(const Call& call, shmem_team_t team);
void synchronize(const Call& call, int start, int log_stride, int size, long* sync);
int broadcast(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count,
              int root);
void broadcast(const Call& call, void* dest, const void* source, size_t count, int root, int start,
               int log_stride, int size, long* sync);
int collect(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count);
void collect(const Call& call, void* dest, const void* source, size_t count, int start,
             int log_stride, int size, long* sync);
int fcollect(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count);
void fcollect(const Call& call, void* dest, const void* source, size_t count, int start,
              int log_stride, int size, long* sync);
int alltoall(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count);
void alltoall(const Call& call, void* dest, const void* source, size_t count, int start,
              int log_stride, int size, long* sync);
int alltoalls(const Call& call, shmem_team_t team, void* dest, const void* source,
              ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count);
void alltoalls(const Call& call, void* dest, const void* source, ptrdiff_t dest_stride,
               ptrdiff_t source_stride, size_t count, int start, int log_stride, int size,
               long* sync);

// ---- reductions.cc ----

enum class Reduction { kSum, kMin, kMax, kAnd, kOr, kXor, kProduct };

int reduce(const Call& call, Reduction op, shmem_team_t team, void* dest, const void* source,
           size_t count);
// `source` has a block of `count` elements for each PE, and each PE gets the reduction of its own.
void reduce_scatter(const Call& call, Reduction op, shmem_team_t team, void* dest,
                    const void* source, size_t count);
void reduce(const Call& call, Reduction op, const ActiveSet& pes, void* dest, const void* source,
            int count);

template <Reduction kOp>
int on_team(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count) {
  return reduce(call, kOp, team, dest, source, count);
}
template <Reduction kOp>
void on_set(const Call& call, void* dest, const void* source, int count, int start, int log_stride,
            int size, void* /*work*/, long* sync) {
  reduce(call, kOp, {start, log_stride, size, sync}, dest, source, count);
}
inline constexpr auto& sum_reduce = on_team<Reduction::kSum>;
inline constexpr auto& min_reduce = on_team<Reduction::kMin>;
inline constexpr auto& max_reduce = on_team<Reduction::kMax>;
inline constexpr auto& and_reduce = on_team<Reduction::kAnd>;
inline constexpr auto& or_reduce = on_team<Reduction::kOr>;
inline constexpr auto& xor_reduce = on_team<Reduction::kXor>;
inline constexpr auto& prod_reduce = on_team<Reduction::kProduct>;
inline constexpr auto& sum_to_all = on_set<Reduction::kSum>;
inline constexpr auto& min_to_all = on_set<Reduction::kMin>;
inline constexpr auto& max_to_all = on_set<Reduction::kMax>;
inline constexpr auto& and_to_all = on_set<Reduction::kAnd>;
inline constexpr auto& or_to_all = on_set<Reduction::kOr>;
inline constexpr auto& xor_to_all = on_set<Reduction::kXor>;
inline constexpr auto& prod_to_all = on_set<Reduction::kProduct>;

}  // namespace uma::shmem
