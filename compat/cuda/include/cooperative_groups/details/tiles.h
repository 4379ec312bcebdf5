// Equal parts of a block, whose size is known when compiling.
#pragma once

#include "lanes.h"

namespace cooperative_groups {
namespace details {

template <unsigned kSize, bool kIsInWarp = (kSize <= 32)>
class Tile : public Lanes {
 public:
  static UMA_CUDA_GROUP unsigned thread_rank() { return rank_in_block() % kSize; }

#define UMA_CUDA_SHUFFLE(name)                                           \
  template <class Value>                                                 \
  UMA_CUDA_GROUP Value name(Value value, unsigned lane) const {          \
    const unsigned lanes = lanes_;                                       \
    return shuffled(value, [=](unsigned word) __attribute__((nodebug)) { \
      return __##name##_sync(lanes, word, lane, kSize);                  \
    });                                                                  \
  }
  UMA_CUDA_SHUFFLE(shfl)
  UMA_CUDA_SHUFFLE(shfl_up)
  UMA_CUDA_SHUFFLE(shfl_down)
  UMA_CUDA_SHUFFLE(shfl_xor)
#undef UMA_CUDA_SHUFFLE

 protected:
  UMA_CUDA_GROUP Tile(unsigned meta_rank, unsigned meta_size)
      : Lanes(~0U >> (32 - kSize) << (rank_in_block() % 32 / kSize * kSize), thread_rank(), kSize,
              meta_rank, meta_size) {}
};

// Its warps meet in shared memory.
template <unsigned kSize>
class Tile<kSize, false> : public thread_group {
 public:
  static UMA_CUDA_GROUP unsigned thread_rank() { return rank_in_block() % kSize; }
  UMA_CUDA_GROUP unsigned meta_group_rank() const { return meta_rank_; }
  UMA_CUDA_GROUP unsigned meta_group_size() const { return meta_size_; }
  UMA_CUDA_GROUP void sync() const { sync_warps(arrivals_, kSize); }

  // All threads name the same rank.
  template <class Value>
  UMA_CUDA_GROUP Value shfl(Value value, unsigned rank) const {
    const Value* offers = offer(value, rank % 32);
    value = offers[rank % kSize / 32];
    sync();
    return value;
  }

  UMA_CUDA_GROUP int any(int vote) const {
    const int* offers = offer(__any_sync(~0U, vote), 0);
    const int result = __any_sync(~0U, offers[thread_rank() % (kSize / 32)]);
    sync();
    return result;
  }
  UMA_CUDA_GROUP int all(int vote) const { return !any(!vote); }

  // Returns the value of `lane` of each warp. The tile must sync() once it has read them.
  template <class Value>
  UMA_CUDA_GROUP const Value* offer(const Value& value, unsigned lane) const {
    __shared__ __align__(16) unsigned char storage[32 * sizeof(Value)];
    Value* offers = reinterpret_cast<Value*>(storage) + rank_in_block() / kSize * (kSize / 32);
    if (thread_rank() % 32 == lane) offers[thread_rank() / 32] = value;
    sync();
    return offers;
  }

 protected:
  UMA_CUDA_GROUP Tile(unsigned meta_rank, unsigned meta_size)
      : thread_group(Kind::warps, thread_rank(), kSize),
        meta_rank_(meta_rank),
        meta_size_(meta_size) {
    arrivals_ = tile_arrivals(kSize);
  }

 private:
  unsigned meta_rank_;
  unsigned meta_size_;
};

}  // namespace details

template <unsigned kSize, class Parent = void>
class thread_block_tile;

template <unsigned kSize>
class thread_block_tile<kSize, void> : public details::Tile<kSize> {
  static_assert(kSize > 0 && kSize <= 1024 && (kSize & (kSize - 1)) == 0,
                "a tile's size is a power of two, up to 1024");

 public:
  UMA_CUDA_GROUP thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : details::Tile<kSize>(meta_rank, meta_size) {}

  static constexpr UMA_CUDA_GROUP unsigned num_threads() { return kSize; }
  static constexpr UMA_CUDA_GROUP unsigned size() { return kSize; }
};

template <unsigned kSize, class Parent>
class thread_block_tile : public thread_block_tile<kSize, void> {
 public:
  UMA_CUDA_GROUP thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : thread_block_tile<kSize, void>(meta_rank, meta_size) {}
};

UMA_CUDA_GROUP thread_block_tile<1> this_thread() {
  return {details::rank_in_block(), details::block_size()};
}

}  // namespace cooperative_groups
