// The floating-point formats that the host has no type for. Any NaN becomes the one with all ones.
#pragma once

#include <bit>

#include "ptx/syntax/type.h"

namespace uma::ptx {

// The first four are in the order of .rn, .rz, .rm and .rp.
enum class Rounding : uint8_t { kNearest, kTowardZero, kDown, kUp, kNearestAway };

// For f16, bf16, e4m3, e5m2 and tf32. If it `saturates`, what is too large becomes the largest
// finite value.
uint32_t encode_float(long double value, Type type, Rounding rounding, bool saturates);
float decode_float(uint32_t bits, Type type);

// The commonest cases, in a form that becomes vector code. They round to nearest.
inline float widen_half(uint32_t half) {
  const uint32_t magnitude = (half & 0x7FFF) << 13;
  const uint32_t finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>((half & 0x8000) << 16 |
                              ((half & 0x7C00) == 0x7C00 ? magnitude | 0x7F80'0000 : finite));
}

inline uint32_t narrow_to_half(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFF'FFFF;
  // The last bit of a float from 0.5 to 1 weighs as much as that of a subnormal half.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
  const uint32_t normal = (magnitude - (112 << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  const uint32_t rounded = magnitude < 113 << 23 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
  return magnitude > 0x7F80'0000 ? 0x7FFF : (bits >> 16 & 0x8000) | rounded;
}

inline float widen_bfloat(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

inline uint32_t narrow_to_bfloat(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  return (bits & 0x7FFF'FFFF) > 0x7F80'0000 ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

}  // namespace uma::ptx
