// Combines one value from each thread of a tile or a coalesced group.
#pragma once

#include "scan.h"

#if defined(__CUDA__) && defined(__clang__)
namespace cooperative_groups {
namespace details {

template <class Group, class Value, class Operation>
UMA_CUDA_GROUP Value total(const Group& group, Value value, Operation& operation,
                           const thread_group*) {
  return group.shfl(scan(group, value, operation, &group).through, group.size() - 1);
}

template <class Group, class Value, class Operation, unsigned kSize>
UMA_CUDA_GROUP Value total(const Group& tile, Value value, Operation& operation,
                           const Tile<kSize, true>*) {
#pragma unroll
  for (unsigned distance = kSize / 2; distance > 0; distance /= 2) {
    value = operation(value, tile.shfl_xor(value, distance));
  }
  return value;
}

}  // namespace details

template <class Group, class Value, class Operation>
UMA_CUDA_GROUP auto reduce(const Group& group, Value value, Operation operation) ->
    typename std::decay<decltype(operation(value, value))>::type {
  const typename std::decay<decltype(operation(value, value))>::type own = value;
  return details::total(group, own, operation, &group);
}

template <class Group, class Atomic, class Value, class Operation>
UMA_CUDA_GROUP void reduce_update_async(const Group& group, Atomic&& atomic, Value value,
                                        Operation operation) {
  const auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) details::fetch_and_apply(atomic, total, operation);
}

template <class Group, class Target, class Value, class Operation>
UMA_CUDA_GROUP void reduce_store_async(const Group& group, Target&& target, Value value,
                                       Operation operation) {
  const auto total = reduce(group, value, operation);
  if (group.thread_rank() != 0) return;
  using Plain = typename std::decay<Target>::type;
  if constexpr (std::is_pointer<Plain>::value) {
    *target = total;
  } else {
    target.store(total, details::relaxed_order_of(&Plain::load));
  }
}

}  // namespace cooperative_groups
#endif
