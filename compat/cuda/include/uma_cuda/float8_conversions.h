// Conversions of the bits of 8-bit floating-point values.
#pragma once

#include "small_float.h"

namespace __uma {
UMA_CUDA_ANYWHERE __nv_fp8x2_storage_t both_bytes(unsigned low, unsigned high) {
  return static_cast<__nv_fp8x2_storage_t>(low | high << 8);
}
}  // namespace __uma

UMA_CUDA_ANYWHERE __nv_fp8_storage_t __nv_cvt_double_to_fp8(double a, __nv_saturation_t saturation,
                                                            __nv_fp8_interpretation_t format) {
  const bool saturates = saturation == __NV_SATFINITE;
  return static_cast<__nv_fp8_storage_t>(
      format == __NV_E4M3 ? __uma::E4M3::from_real(a, __uma::Rounding::rn, saturates)
                          : __uma::E5M2::from_real(a, __uma::Rounding::rn, saturates));
}

UMA_CUDA_ANYWHERE __nv_fp8x2_storage_t __nv_cvt_double2_to_fp8x2(double2 a,
                                                                 __nv_saturation_t saturation,
                                                                 __nv_fp8_interpretation_t format) {
  return __uma::both_bytes(__nv_cvt_double_to_fp8(a.x, saturation, format),
                           __nv_cvt_double_to_fp8(a.y, saturation, format));
}

UMA_CUDA_ANYWHERE __nv_fp8x2_storage_t __nv_cvt_float2_to_fp8x2(float2 a,
                                                                __nv_saturation_t saturation,
                                                                __nv_fp8_interpretation_t format) {
#ifdef __CUDA_ARCH__
  if (saturation == __NV_SATFINITE) {
    __nv_fp8x2_storage_t bits;
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not compare assembly
    if (format == __NV_E4M3) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(bits) : "f"(a.x), "f"(a.y));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(bits) : "f"(a.x), "f"(a.y));
    }
    return bits;
  }
#endif
  return __nv_cvt_double2_to_fp8x2(double2{a.x, a.y}, saturation, format);
}

UMA_CUDA_ANYWHERE __nv_fp8_storage_t __nv_cvt_float_to_fp8(float a, __nv_saturation_t saturation,
                                                           __nv_fp8_interpretation_t format) {
  return static_cast<__nv_fp8_storage_t>(
      __nv_cvt_float2_to_fp8x2(float2{a, 0}, saturation, format));
}

#define UMA_CUDA_FROM_16_BITS(name, Type)                                              \
  UMA_CUDA_ANYWHERE __nv_fp8_storage_t __nv_cvt_##name##raw_to_fp8(                    \
      Type##_raw a, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {  \
    return __nv_cvt_float_to_fp8(__##name##2float(a), saturation, format);             \
  }                                                                                    \
  UMA_CUDA_ANYWHERE __nv_fp8x2_storage_t __nv_cvt_##name##raw2_to_fp8x2(               \
      Type##2_raw a, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) { \
    return __nv_cvt_float2_to_fp8x2(__##name##22float2(a), saturation, format);        \
  }
UMA_CUDA_FROM_16_BITS(half, __half)
UMA_CUDA_FROM_16_BITS(bfloat16, __nv_bfloat16)
#undef UMA_CUDA_FROM_16_BITS

UMA_CUDA_ANYWHERE __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t a,
                                                         __nv_fp8_interpretation_t format) {
#ifdef __CUDA_ARCH__
  unsigned bits;
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not compare assembly
  if (format == __NV_E4M3) {
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(bits) : "h"(a));
  } else {
    asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(bits) : "h"(a));
  }
  return __uma::same_bits<__half2_raw>(bits);
#else
  const auto to_float = format == __NV_E4M3 ? __uma::E4M3::to_float : __uma::E5M2::to_float;
  return __floats2half2_rn(to_float(a & 0xFF), to_float(a >> 8));
#endif
}

UMA_CUDA_ANYWHERE __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t a,
                                                     __nv_fp8_interpretation_t format) {
  return __half_raw{__nv_cvt_fp8x2_to_halfraw2(a, format).x};
}

// E8M0 is a power of two with no sign, for scaling blocks. It rounds up or toward zero.
UMA_CUDA_ANYWHERE __nv_fp8_storage_t __nv_cvt_double_to_e8m0(double a, __nv_saturation_t saturation,
                                                             cudaRoundMode rounding) {
  if (a != a) return 0xFF;
  const uint64_t bits = __uma::same_bits<uint64_t>(a);
  const int field =
      int(bits >> 52 & 0x7FF) - 1023 + 127 + (rounding == cudaRoundPosInf && bits << 12 != 0);
  if (field > 0xFE) return saturation == __NV_SATFINITE ? 0xFE : 0xFF;
  return static_cast<__nv_fp8_storage_t>(field < 0 ? 0 : field);
}

UMA_CUDA_ANYWHERE __nv_fp8_storage_t __nv_cvt_float_to_e8m0(float a, __nv_saturation_t saturation,
                                                            cudaRoundMode rounding) {
  return __nv_cvt_double_to_e8m0(a, saturation, rounding);
}

UMA_CUDA_ANYWHERE __nv_fp8_storage_t __nv_cvt_bfloat16raw_to_e8m0(__nv_bfloat16_raw a,
                                                                  __nv_saturation_t saturation,
                                                                  cudaRoundMode rounding) {
  return __nv_cvt_double_to_e8m0(__bfloat162float(a), saturation, rounding);
}

UMA_CUDA_ANYWHERE __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(__nv_fp8_storage_t a) {
  return __nv_bfloat16_raw{static_cast<unsigned short>(a == 0xFF ? 0x7FFF
                                                       : a == 0  ? 0x40
                                                                 : a << 7)};
}
