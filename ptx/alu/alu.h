// The instructions that only compute, by family.
#pragma once

#include "ptx/emit/builder.h"

namespace uma::ptx {

Opcodes integer_opcodes();
Opcodes bit_opcodes();
// These are for an instruction with a floating-point type. Some have an integer namesake.
Opcodes float_opcodes();
Opcodes comparison_opcodes();
Opcodes conversion_opcodes();
Opcodes move_opcodes();

// Calls `body` with a value of the C++ type that does that type's arithmetic.
template <class Body>
Value with_unsigned(Type type, Body body) {
  return type.bytes() > 4 ? body(uint64_t{}) : body(uint32_t{});
}
template <class Body>
Value with_integer(Type type, Body body) {
  if (!type.is_signed()) return with_unsigned(type, body);
  return type.bytes() > 4 ? body(int64_t{}) : body(int32_t{});
}
template <class Body>
Value with_float(Value like, Body body) {
  return like.width == Width::k64 ? body(double{}) : body(float{});
}

// Element `index` of a register that is packed with elements of `bits`, with junk above it.
Value extract(Builder& b, Value packed, unsigned bits, unsigned index);
// The first is the lowest.
Value pack(Builder& b, const Values& elements, unsigned bits);
Value select(Builder& b, Value predicate, Value if_true, Value if_false);

}  // namespace uma::ptx
