// Splits a group into smaller ones. All of its threads must make the same call.
#pragma once

#include "blocks.h"
#include "tiles.h"

namespace cooperative_groups {
namespace details {

// Shared memory starts with any contents, so a tile of several warps has its barrier cleared.
template <class Parent>
UMA_CUDA_GROUP void prepare_tiles(const Parent& parent, unsigned size) {
  parent.sync();
  if (rank_in_block() % size == 0) *tile_arrivals(size) = 0;
  parent.sync();
}

// Of `lanes`, the run of `size` that this thread is in.
UMA_CUDA_GROUP unsigned own_run(unsigned lanes, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1)) != 0) {
    __assert_fail("a tile's size is a power of two, up to 32", __FILE__, __LINE__,
                  "tiled_partition");
  }
  const unsigned first = rank_among(lanes) / size * size;
  const unsigned end = __fns(lanes, 0, int(first + size + 1));
  return lanes & ~0U << __fns(lanes, 0, int(first + 1)) & (end < 32 ? (1U << end) - 1 : ~0U);
}

}  // namespace details

template <unsigned kSize, class Parent>
UMA_CUDA_GROUP thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  if constexpr (kSize > 32) {
    // A tile as large as its parent has the parent's barrier, which is in use.
    if (std::is_same<Parent, thread_block>::value || parent.size() > kSize)
      details::prepare_tiles(parent, kSize);
  }
  return {unsigned(parent.thread_rank() / kSize), unsigned((parent.size() + kSize - 1) / kSize)};
}

UMA_CUDA_GROUP thread_group tiled_partition(const thread_group& parent, unsigned size) {
  return coalesced_group(details::own_run(parent.lanes_, size));
}

UMA_CUDA_GROUP coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  return coalesced_group(details::own_run(parent.get_mask(), size), parent.thread_rank() / size,
                         (parent.size() + size - 1) / size);
}

template <class Label>
UMA_CUDA_GROUP coalesced_group labeled_partition(const details::Lanes& parent, Label label) {
  const unsigned lanes = __match_any_sync(parent.get_mask(), (unsigned long long)label);
  const unsigned leaders = __ballot_sync(parent.get_mask(), details::rank_among(lanes) == 0);
  return coalesced_group(lanes, __popc(leaders & ((lanes & -lanes) - 1)), __popc(leaders));
}

UMA_CUDA_GROUP coalesced_group binary_partition(const details::Lanes& parent, bool side) {
  const unsigned ayes = __ballot_sync(parent.get_mask(), side);
  if (ayes == 0 || ayes == parent.get_mask()) return coalesced_group(parent.get_mask());
  return coalesced_group(side ? ayes : parent.get_mask() & ~ayes, side, 2);
}

}  // namespace cooperative_groups
