// Groups of any lanes of one warp.
#pragma once

#include "thread_group.h"

namespace cooperative_groups {
namespace details {

// Moves a value of any plain type, a word at a time.
template <class Value, class Shuffle>
UMA_CUDA_GROUP Value shuffled(Value value, Shuffle shuffle) {
  unsigned words[(sizeof(Value) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned& word : words) word = shuffle(word);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof value);
  return value;
}

// What a group within a warp can do, with results in terms of ranks.
class Lanes : public thread_group {
 public:
  UMA_CUDA_GROUP void sync() const { __syncwarp(lanes_); }
  UMA_CUDA_GROUP unsigned thread_rank() const { return unsigned(rank_); }
  UMA_CUDA_GROUP unsigned meta_group_rank() const { return meta_rank_; }
  UMA_CUDA_GROUP unsigned meta_group_size() const { return meta_size_; }
  UMA_CUDA_GROUP int any(int vote) const { return __any_sync(lanes_, vote); }
  UMA_CUDA_GROUP int all(int vote) const { return __all_sync(lanes_, vote); }
  UMA_CUDA_GROUP unsigned ballot(int vote) const { return ranks_of(__ballot_sync(lanes_, vote)); }
  template <class Value>
  UMA_CUDA_GROUP unsigned match_any(Value value) const {
    return ranks_of(__match_any_sync(lanes_, value));
  }
  template <class Value>
  UMA_CUDA_GROUP unsigned match_all(Value value, int& all_match) const {
    return ranks_of(__match_all_sync(lanes_, value, &all_match));
  }

  UMA_CUDA_GROUP unsigned get_mask() const { return lanes_; }

 protected:
  UMA_CUDA_GROUP Lanes(unsigned lanes, unsigned rank, unsigned size, unsigned meta_rank,
                       unsigned meta_size)
      : thread_group(Kind::lanes, rank, size, lanes),
        meta_rank_(meta_rank),
        meta_size_(meta_size) {}

 private:
  UMA_CUDA_GROUP unsigned ranks_of(unsigned lanes) const {
    const int first = __ffs(int(lanes_)) - 1;
    if (((lanes_ >> first) & ((lanes_ >> first) + 1)) == 0) return (lanes & lanes_) >> first;
    unsigned ranks = 0;
    for (unsigned left = lanes & lanes_; left != 0; left &= left - 1) {
      ranks |= 1U << __popc(lanes_ & ((left & -left) - 1));
    }
    return ranks;
  }

  unsigned meta_rank_;
  unsigned meta_size_;
};

}  // namespace details

class coalesced_group : public details::Lanes {
 public:
  explicit UMA_CUDA_GROUP coalesced_group(unsigned lanes, unsigned meta_rank = 0,
                                          unsigned meta_size = 1)
      : Lanes(lanes, details::rank_among(lanes), __popc(lanes), meta_rank, meta_size) {}

  UMA_CUDA_GROUP unsigned num_threads() const { return unsigned(size_); }
  UMA_CUDA_GROUP unsigned size() const { return num_threads(); }

  template <class Value>
  UMA_CUDA_GROUP Value shfl(Value value, unsigned rank) const {
    const unsigned lanes = lanes_;
    const int lane = int(__fns(lanes, 0, int(rank % size() + 1)));
    return details::shuffled(value, [=](unsigned word) __attribute__((nodebug)) {
      return __shfl_sync(lanes, word, lane);
    });
  }
  template <class Value>
  UMA_CUDA_GROUP Value shfl_up(Value value, unsigned distance) const {
    return shfl(value, thread_rank() - (distance <= thread_rank() ? distance : 0));
  }
  template <class Value>
  UMA_CUDA_GROUP Value shfl_down(Value value, unsigned distance) const {
    return shfl(value, thread_rank() + (distance < size() - thread_rank() ? distance : 0));
  }
};

UMA_CUDA_GROUP coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

}  // namespace cooperative_groups
