// Rounds to and from binary floating-point formats of up to 16 bits, with integer arithmetic.
// Its includer has defined CUDA's keywords.
#pragma once

#include <stdint.h>

#if defined(__CUDA__) && defined(__clang__)
// Without line information of their own, these functions' faults are shown at the caller's line.
#define UMA_CUDA_ANYWHERE __host__ __device__ __forceinline__ __attribute__((nodebug))
#else
#define UMA_CUDA_ANYWHERE inline
#endif

namespace __uma {

enum class Rounding { rn, rz, ru, rd };

template <class To, class From>
UMA_CUDA_ANYWHERE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// kLargest is the pattern of the largest finite value. kBeyond is what overflow gives.
template <int kExponentBits, int kFractionBits, unsigned kLargest, unsigned kBeyond>
struct SmallFloat {
  enum : unsigned { kSign = 1U << (kExponentBits + kFractionBits), kNan = kSign - 1 };
  // The weight of a subnormal's last bit is 2 to this power.
  enum : int { kLeastExponent = 2 - (1 << (kExponentBits - 1)) - kFractionBits };

  // Rounds significand * 2^exponent.
  static UMA_CUDA_ANYWHERE unsigned round(bool is_negative, uint64_t significand, int exponent,
                                          Rounding mode, bool saturates = false) {
    const unsigned sign = is_negative ? unsigned(kSign) : 0;
    if (significand == 0) return sign;
    const int zeros = __builtin_clzll(significand);
    significand <<= zeros;
    exponent -= zeros;
    const int normal_exponent = exponent + 63 - kFractionBits;
    const int last_exponent =
        normal_exponent > kLeastExponent ? normal_exponent : int(kLeastExponent);
    const int dropped = last_exponent - exponent;
    const uint64_t kept = dropped < 64 ? significand >> dropped : 0;
    const uint64_t rest = dropped > 64 ? 1 : significand << (64 - dropped);
    const bool is_away = mode == (is_negative ? Rounding::rd : Rounding::ru);
    const bool steps =
        mode == Rounding::rn ? (rest | (kept & 1)) > 1ULL << 63 : is_away && rest != 0;
    // The hidden bit, and a carry out of the fraction, add to the exponent's field.
    const uint64_t bits =
        (uint64_t(last_exponent - kLeastExponent) << kFractionBits) + kept + steps;
    if (bits <= kLargest) return sign | unsigned(bits);
    return !saturates && (mode == Rounding::rn || is_away) ? beyond(sign) : sign | kLargest;
  }

  static UMA_CUDA_ANYWHERE unsigned from_real(double value, Rounding mode, bool saturates = false) {
    const uint64_t bits = same_bits<uint64_t>(value);
    const int field = int(bits >> 52 & 0x7FF);
    const uint64_t fraction = bits & ((1ULL << 52) - 1);
    const unsigned sign = bits >> 63 ? unsigned(kSign) : 0;
    if (field == 0x7FF)
      return fraction ? unsigned(kNan) : saturates ? sign | kLargest : beyond(sign);
    return field ? round(sign != 0, fraction | 1ULL << 52, field - 1075, mode, saturates)
                 : round(sign != 0, fraction, -1074, mode, saturates);
  }

  template <class Integer>
  static UMA_CUDA_ANYWHERE unsigned from_integer(Integer value, Rounding mode,
                                                 bool saturates = false) {
    const bool is_negative = value < 1 && value != 0;
    return round(is_negative, is_negative ? 0 - uint64_t(value) : uint64_t(value), 0, mode,
                 saturates);
  }

  static UMA_CUDA_ANYWHERE float to_float(unsigned bits) {
    const unsigned size = bits & kNan;
    if (size > kLargest && (size != kBeyond || kBeyond == kNan))
      return same_bits<float>(0x7FFFFFFF);
    const unsigned field = size >> kFractionBits;
    const int steps = field ? int(field) - 1 : 0;
    const double unit = same_bits<double>(uint64_t(1023 + kLeastExponent + steps) << 52);
    const float value =
        size > kLargest ? __builtin_inff() : float((size - (steps << kFractionBits)) * unit);
    return bits & kSign ? -value : value;
  }

 private:
  static UMA_CUDA_ANYWHERE unsigned beyond(unsigned sign) {
    return kBeyond == kNan ? unsigned(kNan) : sign | kBeyond;
  }
};

typedef SmallFloat<5, 10, 0x7BFF, 0x7C00> Binary16;
typedef SmallFloat<8, 7, 0x7F7F, 0x7F80> Brain16;
typedef SmallFloat<5, 2, 0x7B, 0x7C> E5M2;
typedef SmallFloat<4, 3, 0x7E, 0x7F> E4M3;

// As a GPU converts: it saturates, and NaN gives 0, or only the top bit if the type has 64.
template <class Integer>
UMA_CUDA_ANYWHERE Integer to_integer(float value, Rounding mode) {
  const bool is_signed = Integer(-1) < 1;
  const uint64_t top = 1ULL << (8 * sizeof(Integer) - 1);
  if (value != value) return Integer(sizeof(Integer) == 8 ? top : 0);
  const float whole = mode == Rounding::rn   ? __builtin_rintf(value)
                      : mode == Rounding::rz ? __builtin_truncf(value)
                      : mode == Rounding::ru ? __builtin_ceilf(value)
                                             : __builtin_floorf(value);
  if (whole >= (is_signed ? 1 : 2) * float(top)) return Integer(is_signed ? top - 1 : ~0ULL);
  if (whole <= (is_signed ? -float(top) : 0)) return Integer(is_signed ? top : 0);
  return Integer(whole);
}

}  // namespace __uma

// Applies X to each integer type that the small types convert from, and then to those they only
// convert to.
#define UMA_CUDA_WIDE_INTEGERS(X) \
  X(short)                        \
  X(unsigned short) X(int) X(unsigned) X(long) X(unsigned long) X(long long) X(unsigned long long)
#define UMA_CUDA_ALL_INTEGERS(X) UMA_CUDA_WIDE_INTEGERS(X) X(char) X(signed char) X(unsigned char)
