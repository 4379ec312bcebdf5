// The buffers of one collective at one size: what goes in, and what must come out.
#pragma once

#include "tools/bench/peers/call.h"
#include "tools/bench/ranks/bench.h"

namespace uma::bench {

class Workload {
 public:
  // The blocks in the larger buffer, which make the size that nccl-tests prints.
  static size_t blocks(BenchCollective collective, size_t ranks) {
    return collective >= kReduceScatter ? ranks : 1;
  }

  Workload(const Bench& bench, BenchCollective collective, size_t block_bytes, int device)
      : rank_(bench.rank),
        ranks_(bench.ranks),
        count_(block_bytes / sizeof(float)),
        sums_(collective >= kReduce && collective <= kReduceScatter),
        src_blocks_(collective == kAllgather ? 1 : blocks(collective, ranks_)),
        dst_blocks_(collective == kReduceScatter ? 1 : blocks(collective, ranks_)),
        src_(device, src_blocks_ * block_bytes),
        dst_(device, dst_blocks_ * block_bytes),
        call_{collective, count_, dst_.data<float>(), src_.data<float>()} {
    for (size_t rank = 0; rank < ranks_; ++rank) total_weight_ += weight(rank);
    for (size_t i = 0; i < src_blocks_ * count_; ++i) src_.data<float>()[i] = sent(rank_, i);
  }

  const BenchCall& call() const { return call_; }

  void clear() const {
    if (call_.collective == kBroadcast && rank_ == 0) {
      std::copy_n(call_.src, count_, call_.dst);
    } else {
      std::fill_n(call_.dst, dst_blocks_ * count_, -1.0F);
    }
  }

  uint64_t count_wrong() const {
    if (call_.collective == kReduce && rank_ != 0) return 0;
    // A rank that sends a block to each sends this one the block of its number.
    const size_t first = src_blocks_ > 1 ? rank_ * count_ : 0;
    uint64_t wrong = 0;
    for (size_t block = 0; block < dst_blocks_; ++block) {
      for (size_t i = 0; i < count_; ++i) {
        const float expected = sums_ ? sum(first + i) : sent(block, first + i);
        wrong += call_.dst[block * count_ + i] != expected ? 1 : 0;
      }
    }
    return wrong;
  }

 private:
  static uint32_t mix(size_t value) { return static_cast<uint32_t>(value) * 2654435761U; }
  static size_t weight(size_t rank) { return rank % 127 + 1; }

  // Operands are whole and small, so that their sum is exact in any order.
  float sent(size_t rank, size_t i) const {
    if (sums_) return static_cast<float>((mix(i) >> 25) + weight(rank));
    return static_cast<float>(mix(i + mix(rank + 1)) >> 8);
  }
  float sum(size_t i) const { return static_cast<float>(ranks_ * (mix(i) >> 25) + total_weight_); }

  size_t rank_;
  size_t ranks_;
  size_t count_;
  bool sums_;
  size_t src_blocks_;
  size_t dst_blocks_;
  size_t total_weight_ = 0;
  Memory src_;
  Memory dst_;
  BenchCall call_;
};

}  // namespace uma::bench
