// NVSHMEM's puts, gets, atomics and fences in kernels, as accesses through peer pointers.
//
// Bulk data moves by weak loads and stores. Whatever another PE may poll (a single value, a signal,
// an atomic) is relaxed at .sys scope. Only a put's own signal is a release, so each routine orders
// what NVSHMEM promises and no more.
#pragma once

#include <uma_nvshmem/device_call.h>

namespace uma_nvshmem {

// Loads and stores complete sooner than NVSHMEM promises. These marks tell `uma run --check` which
// accesses count as unfinished until a quiet, and cost nothing without it.
enum Mark { kFinished = 0, kReadsLater = 1, kWritesLater = 2, kBothLater = 3, kQuiet = 4 };
template <Mark kMark>
UMA_NVSHMEM_INLINE void mark() {
  asm volatile("pmevent.mask %0;" ::"n"(0xFE00 + kMark) : "memory");
}

UMA_NVSHMEM_INLINE void fence(Call) {
  mark<kQuiet>();
  asm volatile("fence.acq_rel.sys;" ::: "memory");
}
UMA_NVSHMEM_INLINE void quiet(Call) {
  mark<kQuiet>();
  asm volatile("fence.sc.sys;" ::: "memory");
}

#define UMA_NVSHMEM_LOADER(name, order)                                                            \
  UMA_NVSHMEM_INLINE uint64_t name(const void* word, unsigned bytes) {                             \
    uint32_t narrow = 0;                                                                           \
    uint64_t wide = 0;                                                                             \
    if (bytes == 1)                                                                                \
      asm volatile("ld" order ".u8 %0, [%1];" : "=r"(narrow) : "l"(word) : "memory");              \
    if (bytes == 2)                                                                                \
      asm volatile("ld" order ".u16 %0, [%1];" : "=r"(narrow) : "l"(word) : "memory");             \
    if (bytes == 4)                                                                                \
      asm volatile("ld" order ".u32 %0, [%1];" : "=r"(narrow) : "l"(word) : "memory");             \
    if (bytes == 8) asm volatile("ld" order ".u64 %0, [%1];" : "=l"(wide) : "l"(word) : "memory"); \
    return bytes == 8 ? wide : narrow;                                                             \
  }
UMA_NVSHMEM_LOADER(load_relaxed, ".relaxed.sys")
UMA_NVSHMEM_LOADER(load_acquire, ".acquire.sys")
#undef UMA_NVSHMEM_LOADER

UMA_NVSHMEM_INLINE void store_relaxed(void* word, unsigned bytes, uint64_t value) {
  const uint32_t narrow = static_cast<uint32_t>(value);
  if (bytes == 1) asm volatile("st.relaxed.sys.u8 [%0], %1;" ::"l"(word), "r"(narrow) : "memory");
  if (bytes == 2) asm volatile("st.relaxed.sys.u16 [%0], %1;" ::"l"(word), "r"(narrow) : "memory");
  if (bytes == 4) asm volatile("st.relaxed.sys.u32 [%0], %1;" ::"l"(word), "r"(narrow) : "memory");
  if (bytes == 8) asm volatile("st.relaxed.sys.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

UMA_NVSHMEM_INLINE uint64_t load_weak(const void* word, unsigned bytes) {
  typedef uint16_t __attribute__((may_alias)) U16;
  typedef uint32_t __attribute__((may_alias)) U32;
  typedef uint64_t __attribute__((may_alias)) U64;
  return bytes == 1   ? *static_cast<const uint8_t*>(word)
         : bytes == 2 ? *static_cast<const U16*>(word)
         : bytes == 4 ? *static_cast<const U32*>(word)
                      : *static_cast<const U64*>(word);
}

UMA_NVSHMEM_INLINE void store_weak(void* word, unsigned bytes, uint64_t value) {
  typedef uint16_t __attribute__((may_alias)) U16;
  typedef uint32_t __attribute__((may_alias)) U32;
  typedef uint64_t __attribute__((may_alias)) U64;
  if (bytes == 1) *static_cast<uint8_t*>(word) = static_cast<uint8_t>(value);
  if (bytes == 2) *static_cast<U16*>(word) = static_cast<uint16_t>(value);
  if (bytes == 4) *static_cast<U32*>(word) = static_cast<uint32_t>(value);
  if (bytes == 8) *static_cast<U64*>(word) = value;
}

// Copies the whole units from `done` on if both sides are aligned to them, and returns their end.
// Loads go four at a time, so that a get's round trips overlap.
template <class Unit>
UMA_NVSHMEM_INLINE size_t copy_units(char* dest, const char* source, size_t done, size_t bytes,
                                     unsigned rank, unsigned threads) {
  typedef Unit __attribute__((may_alias)) Alias;
  if ((reinterpret_cast<uintptr_t>(dest) | reinterpret_cast<uintptr_t>(source)) % sizeof(Unit) != 0)
    return done;
  Alias* to = reinterpret_cast<Alias*>(dest);
  const Alias* from = reinterpret_cast<const Alias*>(source);
  const size_t end = bytes / sizeof(Unit);
  const size_t step = threads;
  size_t i = done / sizeof(Unit) + rank;
#pragma unroll 1
  for (; i + 3 * step < end; i += 4 * step) {
    const Unit a = from[i], b = from[i + step], c = from[i + 2 * step], d = from[i + 3 * step];
    to[i] = a, to[i + step] = b, to[i + 2 * step] = c, to[i + 3 * step] = d;
  }
#pragma unroll 1
  for (; i < end; i += step) to[i] = from[i];
  return end * sizeof(Unit);
}

// One thread's share of a copy. No element is split among narrower units.
static inline __device__ __attribute__((noinline)) void copy_share(char* dest, const char* source,
                                                                   size_t bytes, unsigned rank,
                                                                   unsigned threads) {
  typedef uint32_t Quad __attribute__((ext_vector_type(4)));
  size_t done = copy_units<Quad>(dest, source, 0, bytes, rank, threads);
  if (done < bytes) done = copy_units<uint64_t>(dest, source, done, bytes, rank, threads);
  if (done < bytes) done = copy_units<uint32_t>(dest, source, done, bytes, rank, threads);
  if (done < bytes) done = copy_units<uint16_t>(dest, source, done, bytes, rank, threads);
  if (done < bytes) copy_units<uint8_t>(dest, source, done, bytes, rank, threads);
}

UMA_NVSHMEM_INLINE void copy(Call call, void* dest, const void* source, size_t bytes) {
  copy_share(static_cast<char*>(dest), static_cast<const char*>(source), bytes, call.rank(),
             call.threads());
}

// A group meets before a transfer, since any of its threads may have written the source, and after
// it, so that one thread's fence covers all of it.
template <Mark kMark>
UMA_NVSHMEM_INLINE void transfer(Call call, bool is_put, void* dest, const void* source,
                                 size_t count, int pe) {
  const size_t bytes = call.bytes_in(count);
  call.sync();
  if (bytes != 0) {
    if (is_put) dest = call.on(pe, dest, bytes);
    if (!is_put) source = call.on(pe, source, bytes);
    mark<kMark>();
    copy(call, dest, source, bytes);
    mark<kFinished>();
  }
  call.sync();
}

UMA_NVSHMEM_INLINE void put(Call call, void* dest, const void* source, size_t count, int pe) {
  transfer<kWritesLater>(call, true, dest, source, count, pe);
}
UMA_NVSHMEM_INLINE void put_nbi(Call call, void* dest, const void* source, size_t count, int pe) {
  transfer<kBothLater>(call, true, dest, source, count, pe);
}
UMA_NVSHMEM_INLINE void get(Call call, void* dest, const void* source, size_t count, int pe) {
  transfer<kFinished>(call, false, dest, source, count, pe);
}
UMA_NVSHMEM_INLINE void get_nbi(Call call, void* dest, const void* source, size_t count, int pe) {
  transfer<kBothLater>(call, false, dest, source, count, pe);
}

UMA_NVSHMEM_INLINE void copy_strided(Call call, bool is_put, void* dest, const void* source,
                                     ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count,
                                     int pe) {
  const unsigned width = call.width();
  const unsigned unit = width < 8 ? width : 8;
  call.sync();
  for (size_t i = call.rank(); i < count; i += call.threads()) {
    char* to = static_cast<char*>(dest) + static_cast<ptrdiff_t>(i * width) * dest_stride;
    const char* from =
        static_cast<const char*>(source) + static_cast<ptrdiff_t>(i * width) * source_stride;
    if (is_put) to = call.on(pe, to, width);
    if (!is_put) from = call.on(pe, from, width);
    for (unsigned at = 0; at < width; at += unit)
      store_weak(to + at, unit, load_weak(from + at, unit));
  }
  call.sync();
}

UMA_NVSHMEM_INLINE void iput(Call call, void* dest, const void* source, ptrdiff_t dest_stride,
                             ptrdiff_t source_stride, size_t count, int pe) {
  mark<kWritesLater>();
  copy_strided(call, true, dest, source, dest_stride, source_stride, count, pe);
  mark<kFinished>();
}

UMA_NVSHMEM_INLINE void iget(Call call, void* dest, const void* source, ptrdiff_t dest_stride,
                             ptrdiff_t source_stride, size_t count, int pe) {
  copy_strided(call, false, dest, source, dest_stride, source_stride, count, pe);
}

UMA_NVSHMEM_INLINE void store(Call call, void* dest, uint64_t value, int pe) {
  void* word = call.word_on(pe, dest, call.width());
  mark<kWritesLater>();
  store_relaxed(word, call.width(), value);
  mark<kFinished>();
}

UMA_NVSHMEM_INLINE uint64_t load(Call call, const void* source, int pe) {
  return load_relaxed(call.word_on(pe, source, call.width()), call.width());
}

UMA_NVSHMEM_INLINE uint64_t fetch(Call call, const void* source, int pe) {
  return load(call, source, pe);
}

UMA_NVSHMEM_INLINE void* signal_word(Call call, uint64_t* word, int op, int pe) {
  if (op != NVSHMEM_SIGNAL_SET && op != NVSHMEM_SIGNAL_ADD)
    complain(call.name, Complaint::kSignalOp, op);
  return call.word_on(pe, word, sizeof *word);
}

UMA_NVSHMEM_INLINE void signal(Call call, uint64_t* word, uint64_t value, int op, int pe) {
  void* there = signal_word(call, word, op, pe);
  if (op == NVSHMEM_SIGNAL_SET) return store_relaxed(there, sizeof value, value);
  asm volatile("red.relaxed.sys.add.u64 [%0], %1;" ::"l"(there), "l"(value) : "memory");
}

UMA_NVSHMEM_INLINE void put_signal(Call call, void* dest, const void* source, size_t count,
                                   uint64_t* word, uint64_t value, int op, int pe) {
  transfer<kFinished>(call, true, dest, source, count, pe);
  if (call.rank() == 0) {
    void* there = signal_word(call, word, op, pe);
    if (op == NVSHMEM_SIGNAL_SET)
      asm volatile("st.release.sys.u64 [%0], %1;" ::"l"(there), "l"(value) : "memory");
    if (op == NVSHMEM_SIGNAL_ADD)
      asm volatile("red.release.sys.add.u64 [%0], %1;" ::"l"(there), "l"(value) : "memory");
  }
  call.sync();
}

// Whoever has seen its signal knows that its source has been read, so that counts as done at once.
UMA_NVSHMEM_INLINE void put_signal_nbi(Call call, void* dest, const void* source, size_t count,
                                       uint64_t* word, uint64_t value, int op, int pe) {
  put_signal(call, dest, source, count, word, value, op, pe);
}

// Runs the one of an instruction's forms that fits the element and the operation.
#define UMA_NVSHMEM_EACH_UPDATE(RUN)                    \
  const bool is_real = call.kind() == UMA_NVSHMEM_REAL; \
  if (op == UMA_NVSHMEM_SUM && is_real) {               \
    RUN("add.f");                                       \
  }                                                     \
  if (op == UMA_NVSHMEM_SUM && !is_real) {              \
    RUN("add.u");                                       \
  }                                                     \
  if (op == UMA_NVSHMEM_AND) {                          \
    RUN("and.b");                                       \
  }                                                     \
  if (op == UMA_NVSHMEM_OR) {                           \
    RUN("or.b");                                        \
  }                                                     \
  if (op == UMA_NVSHMEM_XOR) {                          \
    RUN("xor.b");                                       \
  }
#define UMA_NVSHMEM_RED(what)                                                             \
  if (call.width() == 4)                                                                  \
    asm volatile("red.relaxed.sys." what "32 [%0], %1;" ::"l"(word), "r"(uint32_t(value)) \
                 : "memory");                                                             \
  else                                                                                    \
    asm volatile("red.relaxed.sys." what "64 [%0], %1;" ::"l"(word), "l"(value) : "memory")
#define UMA_NVSHMEM_ATOM(what)                               \
  if (call.width() == 4)                                     \
    asm volatile("atom.relaxed.sys." what "32 %0, [%1], %2;" \
                 : "=r"(narrow)                              \
                 : "l"(word), "r"(uint32_t(value))           \
                 : "memory");                                \
  else                                                       \
    asm volatile("atom.relaxed.sys." what "64 %0, [%1], %2;" \
                 : "=l"(wide)                                \
                 : "l"(word), "l"(value)                     \
                 : "memory")

UMA_NVSHMEM_INLINE void update(Call call, int op, void* dest, uint64_t value, int pe) {
  void* word = call.word_on(pe, dest, call.width());
  if (op == UMA_NVSHMEM_SET) return store_relaxed(word, call.width(), value);
  UMA_NVSHMEM_EACH_UPDATE(UMA_NVSHMEM_RED)
}

UMA_NVSHMEM_INLINE uint64_t fetch_update(Call call, int op, void* dest, uint64_t value, int pe) {
  void* word = call.word_on(pe, dest, call.width());
  uint32_t narrow = 0;
  uint64_t wide = 0;
  if (op == UMA_NVSHMEM_SET) {
    UMA_NVSHMEM_ATOM("exch.b");
  }
  UMA_NVSHMEM_EACH_UPDATE(UMA_NVSHMEM_ATOM)
  return narrow | wide;
}

#undef UMA_NVSHMEM_ATOM
#undef UMA_NVSHMEM_RED
#undef UMA_NVSHMEM_EACH_UPDATE

UMA_NVSHMEM_INLINE uint64_t compare_swap(Call call, void* dest, uint64_t expected, uint64_t value,
                                         int pe) {
  void* word = call.word_on(pe, dest, call.width());
  uint32_t narrow = 0;
  uint64_t wide = 0;
  if (call.width() == 4) {
    asm volatile("atom.relaxed.sys.cas.b32 %0, [%1], %2, %3;"
                 : "=r"(narrow)
                 : "l"(word), "r"(uint32_t(expected)), "r"(uint32_t(value))
                 : "memory");
  } else {
    asm volatile("atom.relaxed.sys.cas.b64 %0, [%1], %2, %3;"
                 : "=l"(wide)
                 : "l"(word), "l"(expected), "l"(value)
                 : "memory");
  }
  return narrow | wide;
}

// An unsigned number that is ordered as the integer element is.
UMA_NVSHMEM_INLINE uint64_t order_of(Call call, uint64_t value) {
  return call.kind() == UMA_NVSHMEM_SIGNED ? value ^ uint64_t(1) << (8 * call.width() - 1) : value;
}

}  // namespace uma_nvshmem
