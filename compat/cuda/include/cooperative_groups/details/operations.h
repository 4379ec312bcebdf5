// The operations that reductions and scans take. `less` and `greater` give a value, not a truth.
#pragma once

#include "thread_group.h"

namespace cooperative_groups {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_CUDA_OPERATION(name, result, update)                                   \
  template <class Value>                                                           \
  struct name {                                                                    \
    UMA_CUDA_GROUP Value operator()(Value a, Value b) const { return result; }     \
  };                                                                               \
  namespace details {                                                              \
  template <class Atomic, class Value>                                             \
  UMA_CUDA_GROUP Value fetch_and_apply(Atomic& atomic, Value value, name<Value>) { \
    return atomic.update(value, relaxed_order_of(&Atomic::load));                  \
  }                                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace details {
// The atomic types are CCCL's, which need not be included. Their first order is the relaxed one.
template <class Value, class Atomic, class Order>
UMA_CUDA_GROUP Order relaxed_order_of(Value (Atomic::*)(Order) const) {
  return Order(__ATOMIC_RELAXED);
}
}  // namespace details

UMA_CUDA_OPERATION(plus, a + b, fetch_add)
UMA_CUDA_OPERATION(less, b < a ? b : a, fetch_min)
UMA_CUDA_OPERATION(greater, a < b ? b : a, fetch_max)
UMA_CUDA_OPERATION(bit_and, (a & b), fetch_and)
UMA_CUDA_OPERATION(bit_or, a | b, fetch_or)
UMA_CUDA_OPERATION(bit_xor, a ^ b, fetch_xor)
#undef UMA_CUDA_OPERATION

namespace details {

template <class Atomic, class Value, class Operation>
UMA_CUDA_GROUP Value fetch_and_apply(Atomic& atomic, Value value, Operation operation) {
  const auto relaxed = relaxed_order_of(&Atomic::load);
  Value old = atomic.load(relaxed);
  while (!atomic.compare_exchange_weak(old, operation(old, value), relaxed)) {
  }
  return old;
}

}  // namespace details
}  // namespace cooperative_groups
