// The classes of the 8-bit floating-point types. Their constructors saturate.
#pragma once

#include "float8_conversions.h"

namespace __uma {

template <__nv_fp8_interpretation_t kFormat>
struct Float8 {
  static UMA_CUDA_ANYWHERE __nv_fp8_storage_t narrow(double a) {
    return __nv_cvt_double_to_fp8(a, __NV_SATFINITE, kFormat);
  }
  static UMA_CUDA_ANYWHERE __nv_fp8x2_storage_t narrow(float2 a) {
    return __nv_cvt_float2_to_fp8x2(a, __NV_SATFINITE, kFormat);
  }
  static UMA_CUDA_ANYWHERE float2 widen(unsigned bits) {
    return __half22float2(
        __nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(bits), kFormat));
  }
};

struct Scale8 {
  static UMA_CUDA_ANYWHERE __nv_fp8_storage_t narrow(double a) {
    return __nv_cvt_double_to_e8m0(a, __NV_SATFINITE, cudaRoundPosInf);
  }
  static UMA_CUDA_ANYWHERE __nv_fp8x2_storage_t narrow(float2 a) {
    return both_bytes(narrow(a.x), narrow(a.y));
  }
  static UMA_CUDA_ANYWHERE float2 widen(unsigned bits) {
    return {__bfloat162float(__nv_cvt_e8m0_to_bf16raw(bits & 0xFF)),
            __bfloat162float(__nv_cvt_e8m0_to_bf16raw(bits >> 8 & 0xFF))};
  }
};

// The low bits of a long integer are folded into one, so that a second rounding is still right.
template <class Integer>
UMA_CUDA_ANYWHERE double rounded_to_odd(Integer value) {
  const bool is_negative = value < 1 && value != 0;
  uint64_t size = is_negative ? 0 - uint64_t(value) : uint64_t(value);
  if (size >> 53 != 0 && (size & 0x7FF) != 0) size = (size | 0x800) & ~0x7FFULL;
  return is_negative ? -double(size) : double(size);
}

}  // namespace __uma

#define UMA_CUDA_FROM_INTEGER(T) \
  explicit UMA_CUDA_ANYWHERE UMA_ONE(T a) : UMA_ONE(__uma::rounded_to_odd(a)) {}
#define UMA_CUDA_TO_INTEGER(T)                                      \
  explicit UMA_CUDA_ANYWHERE operator T() const {                   \
    return __uma::to_integer<T>(float(*this), __uma::Rounding::rz); \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_CUDA_FLOAT8(Two, Four, Format)                                                    \
  struct __align__(1) UMA_ONE {                                                               \
    __nv_fp8_storage_t __x;                                                                   \
    UMA_ONE() = default;                                                                      \
    explicit UMA_CUDA_ANYWHERE UMA_ONE(double a) : __x(Format::narrow(a)) {}                  \
    explicit UMA_CUDA_ANYWHERE UMA_ONE(float a) : __x(Format::narrow(float2{a, 0}) & 0xFF) {} \
    explicit UMA_CUDA_ANYWHERE UMA_ONE(__half a) : UMA_ONE(__half2float(a)) {}                \
    explicit UMA_CUDA_ANYWHERE UMA_ONE(__nv_bfloat16 a) : UMA_ONE(__bfloat162float(a)) {}     \
    UMA_CUDA_WIDE_INTEGERS(UMA_CUDA_FROM_INTEGER)                                             \
    explicit UMA_CUDA_ANYWHERE operator float() const { return Format::widen(__x).x; }        \
    explicit UMA_CUDA_ANYWHERE operator double() const { return float(*this); }               \
    explicit UMA_CUDA_ANYWHERE operator bool() const { return float(*this) != 0; }            \
    explicit UMA_CUDA_ANYWHERE operator __half() const { return __float2half(float(*this)); } \
    explicit UMA_CUDA_ANYWHERE operator __nv_bfloat16() const {                               \
      return __float2bfloat16(float(*this));                                                  \
    }                                                                                         \
    UMA_CUDA_ALL_INTEGERS(UMA_CUDA_TO_INTEGER)                                                \
  };                                                                                          \
  struct __align__(2) Two {                                                                   \
    __nv_fp8x2_storage_t __x;                                                                 \
    Two() = default;                                                                          \
    explicit UMA_CUDA_ANYWHERE Two(float2 a) : __x(Format::narrow(a)) {}                      \
    explicit UMA_CUDA_ANYWHERE Two(double2 a)                                                 \
        : __x(__uma::both_bytes(Format::narrow(a.x), Format::narrow(a.y))) {}                 \
    explicit UMA_CUDA_ANYWHERE Two(__half2 a) : Two(__half22float2(a)) {}                     \
    explicit UMA_CUDA_ANYWHERE Two(__nv_bfloat162 a) : Two(__bfloat1622float2(a)) {}          \
    explicit UMA_CUDA_ANYWHERE operator float2() const { return Format::widen(__x); }         \
    explicit UMA_CUDA_ANYWHERE operator __half2() const {                                     \
      return __float22half2_rn(Format::widen(__x));                                           \
    }                                                                                         \
    explicit UMA_CUDA_ANYWHERE operator __nv_bfloat162() const {                              \
      return __float22bfloat162_rn(Format::widen(__x));                                       \
    }                                                                                         \
  };                                                                                          \
  struct __align__(4) Four {                                                                  \
    __nv_fp8x4_storage_t __x;                                                                 \
    Four() = default;                                                                         \
    explicit UMA_CUDA_ANYWHERE Four(float4 a)                                                 \
        : Four(Two(float2{a.x, a.y}), Two(float2{a.z, a.w})) {}                               \
    explicit UMA_CUDA_ANYWHERE Four(double4 a)                                                \
        : Four(Two(double2{a.x, a.y}), Two(double2{a.z, a.w})) {}                             \
    explicit UMA_CUDA_ANYWHERE Four(__half2 low, __half2 high) : Four(Two(low), Two(high)) {} \
    explicit UMA_CUDA_ANYWHERE Four(__nv_bfloat162 low, __nv_bfloat162 high)                  \
        : Four(Two(low), Two(high)) {}                                                        \
    explicit UMA_CUDA_ANYWHERE operator float4() const {                                      \
      const float2 low = Format::widen(__x), high = Format::widen(__x >> 16);                 \
      return {low.x, low.y, high.x, high.y};                                                  \
    }                                                                                         \
                                                                                              \
   private:                                                                                   \
    UMA_CUDA_ANYWHERE Four(Two low, Two high) : __x(low.__x | unsigned(high.__x) << 16) {}    \
  };
// NOLINTEND(bugprone-macro-parentheses)

#define UMA_ONE __nv_fp8_e4m3
UMA_CUDA_FLOAT8(__nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __uma::Float8<__NV_E4M3>)
#undef UMA_ONE
#define UMA_ONE __nv_fp8_e5m2
UMA_CUDA_FLOAT8(__nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __uma::Float8<__NV_E5M2>)
#undef UMA_ONE
#define UMA_ONE __nv_fp8_e8m0
UMA_CUDA_FLOAT8(__nv_fp8x2_e8m0, __nv_fp8x4_e8m0, __uma::Scale8)
#undef UMA_ONE
#undef UMA_CUDA_FLOAT8
#undef UMA_CUDA_TO_INTEGER
#undef UMA_CUDA_FROM_INTEGER
