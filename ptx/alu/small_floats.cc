#include "ptx/alu/small_floats.h"

#include <algorithm>
#include <cmath>

namespace uma::ptx {
namespace {

struct Format {
  explicit Format(Type type)
      : exponent_bits(type.kind == Type::kE4m3                                 ? 4
                      : type.kind == Type::kBfloat || type.kind == Type::kTf32 ? 8
                                                                               : 5),
        fraction_bits(type.kind == Type::kTf32 ? 10 : type.bits - 1 - exponent_bits),
        padding(type.bits - 1 - exponent_bits - fraction_bits),
        least_exponent(2 - (1 << (exponent_bits - 1))),
        sign(1U << (exponent_bits + fraction_bits)),
        largest(type.kind == Type::kE4m3 ? sign - 2 : sign - (1U << fraction_bits) - 1) {}

  int exponent_bits;
  int fraction_bits;
  int padding;  // unused low bits
  int least_exponent;
  uint32_t sign;
  uint32_t largest;  // the next is infinity, or in e4m3 its only NaN
};

}  // namespace

uint32_t encode_float(long double value, Type type, Rounding rounding, bool saturates) {
  const Format format(type);
  if (std::isnan(value)) return (format.sign - 1) << format.padding;
  const bool is_negative = std::signbit(value);
  const long double magnitude = std::fabs(value);
  const bool is_nearest = rounding == Rounding::kNearest || rounding == Rounding::kNearestAway;
  const bool goes_outward = rounding == (is_negative ? Rounding::kDown : Rounding::kUp);
  uint64_t bits = UINT32_MAX;
  if (!std::isinf(value)) {
    const int exponent = std::max(std::ilogb(magnitude), format.least_exponent);
    const long double scaled = std::ldexp(magnitude, format.fraction_bits - exponent);
    const auto whole = static_cast<uint64_t>(scaled);
    const long double rest = scaled - whole;
    const bool tie_goes_up = rounding == Rounding::kNearestAway || whole % 2 != 0;
    const bool goes_up =
        is_nearest ? rest > 0.5 || (rest == 0.5 && tie_goes_up) : goes_outward && rest > 0;
    // The leading one, and a carry out of the fraction, both add to the exponent.
    bits = (static_cast<uint64_t>(exponent - format.least_exponent) << format.fraction_bits) +
           whole + (goes_up ? 1 : 0);
    saturates = saturates || !(is_nearest || goes_outward);
  }
  bits = std::min<uint64_t>(bits, format.largest + (saturates ? 0 : 1));
  return (bits | (is_negative ? format.sign : 0)) << format.padding;
}

float decode_float(uint32_t bits, Type type) {
  const Format format(type);
  bits >>= format.padding;
  const uint32_t magnitude = bits & (format.sign - 1);
  const int field = static_cast<int>(magnitude >> format.fraction_bits);
  const uint32_t fraction = magnitude & ((1U << format.fraction_bits) - 1);
  float value = fraction != 0 ? NAN : INFINITY;
  if (magnitude <= format.largest) {
    value = std::ldexp(static_cast<float>(fraction + (field != 0 ? 1U << format.fraction_bits : 0)),
                       format.least_exponent + std::max(field - 1, 0) - format.fraction_bits);
  }
  return (bits & format.sign) != 0 ? -value : value;
}

}  // namespace uma::ptx
