// The steps that floating-point instructions share. All arithmetic is done in f32 or f64.
#pragma once

#include <cmath>

#include "ptx/alu/alu.h"
#include "ptx/alu/small_floats.h"

namespace uma::ptx {

// A GPU's arithmetic on f32 gives only this NaN.
template <class T>
T canonical(T value) {
  if constexpr (sizeof(T) == 4)
    return std::isnan(value) ? std::bit_cast<float>(0x7FFF'FFFF) : value;
  return value;
}

// To nearest if the instruction names no mode.
Rounding take_rounding(Builder& b);
// Makes the last instruction round in that way.
void round_last(Builder& b, Rounding rounding);

// Element `index` of a register of that type, exactly, as f32 or f64.
Value unpack_float(Builder& b, Value packed, Type type, unsigned index, bool flushes);
// From f32 or f64 to an element type of fewer bits.
Value narrow_float(Builder& b, Value value, Type type, Rounding rounding, bool saturates = false);
// .ftz on an element: a subnormal becomes zero.
Value flush_subnormal(Builder& b, Value value, Type type);
// .sat and .relu, on f32 or f64.
Value clamp_float(Builder& b, Value value, bool saturates, bool rectifies);

}  // namespace uma::ptx
