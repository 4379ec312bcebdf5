// Prefix sums, and the like with other operations, over a tile or a coalesced group.
#pragma once

#include "../cooperative_groups.h"

#if defined(__CUDA__) && defined(__clang__)
#include "details/operations.h"

namespace cooperative_groups {
namespace details {

template <class Value>
struct Prefixes {
  Value before;  // Rank 0 has none, and gets a zero.
  Value through;
};

template <class Group, class Value, class Operation>
UMA_CUDA_GROUP Prefixes<Value> scan(const Group& group, Value value, Operation& operation,
                                    const Lanes*) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const Value earlier = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = operation(earlier, value);
  }
  const Value before = group.shfl_up(value, 1);
  return {group.thread_rank() > 0 ? before : Value{}, value};
}

template <class Group, class Value, class Operation>
UMA_CUDA_GROUP Prefixes<Value> scan(const Group& tile, Value value, Operation& operation,
                                    const thread_group*) {
  const thread_block_tile<32> warp = tiled_partition<32>(tile);
  Prefixes<Value> own = scan(warp, value, operation, &warp);
  const Value* totals = tile.offer(own.through, 31);
  if (warp.meta_group_rank() > 0) {
    Value earlier = totals[0];
    for (unsigned i = 1; i < warp.meta_group_rank(); ++i) earlier = operation(earlier, totals[i]);
    own.before = warp.thread_rank() > 0 ? Value(operation(earlier, own.before)) : earlier;
    own.through = operation(earlier, own.through);
  }
  tile.sync();
  return own;
}

// Adds the group's total to `atomic`, and starts the scan from what that held.
template <class Group, class Atomic, class Value, class Operation>
UMA_CUDA_GROUP Prefixes<Value> scan_from(const Group& group, Atomic& atomic, Value value,
                                         Operation& operation) {
  const Prefixes<Value> own = scan(group, value, operation, &group);
  Value start{};
  if (group.thread_rank() == group.size() - 1)
    start = fetch_and_apply(atomic, own.through, operation);
  start = group.shfl(start, group.size() - 1);
  return {group.thread_rank() > 0 ? Value(operation(start, own.before)) : start,
          operation(start, own.through)};
}

}  // namespace details

#define UMA_CUDA_SCAN(name, part)                                                        \
  template <class Group, class Value, class Operation = plus<Value>>                     \
  UMA_CUDA_GROUP Value name(const Group& group, Value value, Operation operation = {}) { \
    return details::scan(group, value, operation, &group).part;                          \
  }                                                                                      \
  template <class Group, class Atomic, class Value, class Operation = plus<Value>>       \
  UMA_CUDA_GROUP Value name##_update(const Group& group, Atomic&& atomic, Value value,   \
                                     Operation operation = {}) {                         \
    return details::scan_from(group, atomic, value, operation).part;                     \
  }
UMA_CUDA_SCAN(inclusive_scan, through)
UMA_CUDA_SCAN(exclusive_scan, before)
#undef UMA_CUDA_SCAN

}  // namespace cooperative_groups
#endif
