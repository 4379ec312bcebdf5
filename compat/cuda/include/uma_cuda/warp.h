// What the threads of a warp do together: shuffles, votes, matches and reductions.
#pragma once

UMA_CUDA_DEVICE void __syncwarp(unsigned mask = ~0U) { __nvvm_bar_warp_sync(mask); }
UMA_CUDA_DEVICE unsigned __activemask() { return __nvvm_activemask(); }
UMA_CUDA_DEVICE void __barrier_sync(unsigned barrier) { __nvvm_barrier_sync(barrier); }
UMA_CUDA_DEVICE void __barrier_sync_count(unsigned barrier, unsigned threads) {
  __nvvm_barrier_sync_cnt(barrier, threads);
}

UMA_CUDA_DEVICE int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
UMA_CUDA_DEVICE int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
UMA_CUDA_DEVICE int __uni_sync(unsigned mask, int vote) { return __nvvm_vote_uni_sync(mask, vote); }
UMA_CUDA_DEVICE unsigned __ballot_sync(unsigned mask, int vote) {
  return __nvvm_vote_ballot_sync(mask, vote);
}

// Overloads and not templates, so that narrower types are promoted as with nvcc.
#define UMA_CUDA_SHUFFLE_AS(name, Lane, T, Word)                                            \
  UMA_CUDA_DEVICE T name(unsigned mask, T value, Lane lane, int width = 32) {               \
    return __builtin_bit_cast(T, name(mask, __builtin_bit_cast(Word, value), lane, width)); \
  }
#define UMA_CUDA_SHUFFLE(name, Lane, mode, last_lane)                                         \
  UMA_CUDA_DEVICE int name(unsigned mask, int value, Lane lane, int width = 32) {             \
    return __nvvm_shfl_sync_##mode##_i32(mask, value, lane, (32 - width) << 8 | (last_lane)); \
  }                                                                                           \
  UMA_CUDA_DEVICE long long name(unsigned mask, long long value, Lane lane, int width = 32) { \
    const unsigned low = name(mask, int(value), lane, width);                                 \
    const unsigned high = name(mask, int(value >> 32), lane, width);                          \
    return (long long)(1ULL * high << 32 | low);                                              \
  }                                                                                           \
  UMA_CUDA_SHUFFLE_AS(name, Lane, unsigned, int)                                              \
  UMA_CUDA_SHUFFLE_AS(name, Lane, float, int)                                                 \
  UMA_CUDA_SHUFFLE_AS(name, Lane, long, long long)                                            \
  UMA_CUDA_SHUFFLE_AS(name, Lane, unsigned long, long long)                                   \
  UMA_CUDA_SHUFFLE_AS(name, Lane, unsigned long long, long long)                              \
  UMA_CUDA_SHUFFLE_AS(name, Lane, double, long long)
UMA_CUDA_SHUFFLE(__shfl_sync, int, idx, 31)
UMA_CUDA_SHUFFLE(__shfl_up_sync, unsigned, up, 0)
UMA_CUDA_SHUFFLE(__shfl_down_sync, unsigned, down, 31)
UMA_CUDA_SHUFFLE(__shfl_xor_sync, int, bfly, 31)
#undef UMA_CUDA_SHUFFLE
#undef UMA_CUDA_SHUFFLE_AS

#define UMA_CUDA_MATCH(T, Word, bits)                                                          \
  UMA_CUDA_DEVICE unsigned __match_any_sync(unsigned mask, T value) {                          \
    return __nvvm_match_any_sync_i##bits(mask, __builtin_bit_cast(Word, value));               \
  }                                                                                            \
  UMA_CUDA_DEVICE unsigned __match_all_sync(unsigned mask, T value, int* all_match) {          \
    return __nvvm_match_all_sync_i##bits##p(mask, __builtin_bit_cast(Word, value), all_match); \
  }
UMA_CUDA_MATCH(int, unsigned, 32)
UMA_CUDA_MATCH(unsigned, unsigned, 32)
UMA_CUDA_MATCH(float, unsigned, 32)
UMA_CUDA_MATCH(long, long, 64)
UMA_CUDA_MATCH(unsigned long, long, 64)
UMA_CUDA_MATCH(long long, long, 64)
UMA_CUDA_MATCH(unsigned long long, long, 64)
UMA_CUDA_MATCH(double, long, 64)
#undef UMA_CUDA_MATCH

#define UMA_CUDA_REDUCE(name, T, operation)                          \
  UMA_CUDA_DEVICE T __reduce_##name##_sync(unsigned mask, T value) { \
    return __nvvm_redux_sync_##operation(value, mask);               \
  }
UMA_CUDA_REDUCE(add, int, add)
UMA_CUDA_REDUCE(min, int, min)
UMA_CUDA_REDUCE(max, int, max)
UMA_CUDA_REDUCE(add, unsigned, add)
UMA_CUDA_REDUCE(min, unsigned, umin)
UMA_CUDA_REDUCE(max, unsigned, umax)
UMA_CUDA_REDUCE(and, unsigned, and)
UMA_CUDA_REDUCE(or, unsigned, or)
UMA_CUDA_REDUCE(xor, unsigned, xor)
#undef UMA_CUDA_REDUCE
