// What the small floating-point types make of one input. Both g++ and uma-nvcc compile this.
#pragma once

#include <cuda_fp8.h>

#include <vector>

namespace uma::test {

enum Mode { kNearest, kToZero, kUp, kDown, kModes };

// The inputs come first. The results of 16 bits or fewer are bit patterns.
struct Trial {
  unsigned short a, b, c;
  float real;
  double precise;
  long long integer;

  float widened;
  unsigned short from_real[kModes], from_integer[kModes], from_precise;
  int to_int[kModes];
  unsigned short sum, difference, product, quotient, fused, least, negated, saturated_sum;
  bool is_less, differs, is_pair_alike;
};

#define UMA_TRY_16_BITS(name, One, Two)                                                \
  __host__ __device__ inline void try_##name(Trial& trial) {                           \
    const auto bits = [](One value) { return __##name##_as_ushort(value); };           \
    const One a = __ushort_as_##name(trial.a), b = __ushort_as_##name(trial.b);        \
    trial.widened = a;                                                                 \
    trial.from_precise = bits(trial.precise);                                          \
    UMA_TRY_MODE(name, kNearest, rn)                                                   \
    UMA_TRY_MODE(name, kToZero, rz)                                                    \
    UMA_TRY_MODE(name, kUp, ru) UMA_TRY_MODE(name, kDown, rd) trial.sum = bits(a + b); \
    trial.difference = bits(a - b);                                                    \
    trial.product = bits(a * b);                                                       \
    trial.quotient = bits(a / b);                                                      \
    trial.least = bits(__hmin(a, b));                                                  \
    trial.negated = bits(-a);                                                          \
    trial.saturated_sum = bits(__hadd_sat(a, b));                                      \
    trial.is_less = a < b;                                                             \
    trial.differs = a != b;                                                            \
    const Two differences = Two(a, b) - Two(b, b);                                     \
    trial.is_pair_alike = bits(differences.x) == trial.difference &&                   \
                          bits((Two(b, a) * Two(b, b)).y) == trial.product;            \
  }
#define UMA_TRY_MODE(name, mode, suffix)                                  \
  trial.from_real[mode] = bits(__float2##name##_##suffix(trial.real));    \
  trial.from_integer[mode] = bits(__ll2##name##_##suffix(trial.integer)); \
  trial.to_int[mode] = __##name##2int_##suffix(a);
UMA_TRY_16_BITS(half, __half, __half2)
UMA_TRY_16_BITS(bfloat16, __nv_bfloat16, __nv_bfloat162)

// `from_real` has the saturated result first, and then the other.
template <class One, class Four>
__host__ __device__ void try_8_bits(Trial& trial, __nv_fp8_interpretation_t format) {
  One a;
  a.__x = static_cast<__nv_fp8_storage_t>(trial.a);
  trial.widened = float(a);
  trial.to_int[kToZero] = int(a);
  trial.from_real[0] = One(trial.real).__x;
  trial.from_real[1] = __nv_cvt_float_to_fp8(trial.real, __NV_NOSAT, format);
  trial.from_precise = One(trial.precise).__x;
  trial.from_integer[kNearest] = One(trial.integer).__x;
  const Four four(make_float4(0, 0, trial.real, 0));
  trial.is_pair_alike = four.__x == unsigned(trial.from_real[0]) << 16 && float4(four).w == 0;
}

enum class Small { half, bfloat16, e4m3, e5m2 };

__host__ __device__ inline void try_one(Small type, Trial& trial) {
  if (type == Small::half) try_half(trial);
  if (type == Small::bfloat16) try_bfloat16(trial);
  if (type == Small::e4m3) try_8_bits<__nv_fp8_e4m3, __nv_fp8x4_e4m3>(trial, __NV_E4M3);
  if (type == Small::e5m2) try_8_bits<__nv_fp8_e5m2, __nv_fp8x4_e5m2>(trial, __NV_E5M2);
}

// It also fills in `fused`, which only device code has.
bool try_on_device(Small type, std::vector<Trial>& trials);

}  // namespace uma::test
