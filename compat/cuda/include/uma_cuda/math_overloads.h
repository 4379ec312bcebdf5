// The overloads that CUDA adds to the C++ library's maths, for the device and for the host.
#pragma once

// Host and device versions are apart, because Clang has defined some of the device's.
#define UMA_CUDA_ORDER(side, Result, A, B)                \
  static inline side Result min(A a, B b) {               \
    return (Result)a < (Result)b ? (Result)a : (Result)b; \
  }                                                       \
  static inline side Result max(A a, B b) { return (Result)a > (Result)b ? (Result)a : (Result)b; }
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_CUDA_MIXED_ORDER(T)                                           \
  UMA_CUDA_ORDER(__host__ __device__, unsigned T, unsigned T, unsigned T) \
  UMA_CUDA_ORDER(__host__ __device__, unsigned T, T, unsigned T)          \
  UMA_CUDA_ORDER(__host__ __device__, unsigned T, unsigned T, T)
// NOLINTEND(bugprone-macro-parentheses)
#define UMA_CUDA_REAL_ORDER(Result, f, A, B)                                                 \
  static inline __host__ __device__ Result min(A a, B b) { return __builtin_fmin##f(a, b); } \
  static inline __host__ __device__ Result max(A a, B b) { return __builtin_fmax##f(a, b); }
UMA_CUDA_ORDER(__host__, int, int, int)
UMA_CUDA_ORDER(__host__ __device__, long, long, long)
UMA_CUDA_ORDER(__host__ __device__, long long, long long, long long)
UMA_CUDA_MIXED_ORDER(int)
UMA_CUDA_MIXED_ORDER(long)
UMA_CUDA_MIXED_ORDER(long long)
UMA_CUDA_REAL_ORDER(float, f, float, float)
UMA_CUDA_REAL_ORDER(double, , double, double)
UMA_CUDA_REAL_ORDER(double, , float, double)
UMA_CUDA_REAL_ORDER(double, , double, float)
#undef UMA_CUDA_REAL_ORDER
#undef UMA_CUDA_MIXED_ORDER
#undef UMA_CUDA_ORDER

#define UMA_CUDA_NAMED_ORDER(prefix, T)                       \
  static inline T prefix##min(T a, T b) { return min(a, b); } \
  static inline T prefix##max(T a, T b) { return max(a, b); }
UMA_CUDA_NAMED_ORDER(u, unsigned)
UMA_CUDA_NAMED_ORDER(ll, long long)
UMA_CUDA_NAMED_ORDER(ull, unsigned long long)
#undef UMA_CUDA_NAMED_ORDER

#define UMA_CUDA_ON_HOST(name, value)                   \
  static inline double name(double a) { return value; } \
  static inline float name##f(float a) { return float(name(double(a))); }
// C23 has these, and newer C libraries declare them.
#if !__GLIBC_PREREQ(2, 41)
UMA_CUDA_ON_HOST(sinpi, __uma::half_turns(a, false))
UMA_CUDA_ON_HOST(cospi, __uma::half_turns(a, true))
#endif
#if !__GLIBC_PREREQ(2, 42)
UMA_CUDA_ON_HOST(rsqrt, 1 / sqrt(a))
#endif
UMA_CUDA_ON_HOST(rcbrt, 1 / cbrt(a))
UMA_CUDA_ON_HOST(normcdf, erfc(-a* M_SQRT1_2) / 2)
#undef UMA_CUDA_ON_HOST

#define UMA_CUDA_FOR_FLOAT(side, name) \
  static inline side float name(float a) { return name##f(a); }
UMA_CUDA_FOR_FLOAT(__host__ __device__, rsqrt)
UMA_CUDA_FOR_FLOAT(__host__ __device__, rcbrt)
UMA_CUDA_FOR_FLOAT(__host__ __device__, sinpi)
UMA_CUDA_FOR_FLOAT(__host__ __device__, cospi)
UMA_CUDA_FOR_FLOAT(__host__ __device__, normcdf)
UMA_CUDA_FOR_FLOAT(__device__, exp10)
UMA_CUDA_FOR_FLOAT(__device__, erfinv)
UMA_CUDA_FOR_FLOAT(__device__, erfcinv)
UMA_CUDA_FOR_FLOAT(__device__, erfcx)
UMA_CUDA_FOR_FLOAT(__device__, normcdfinv)
UMA_CUDA_FOR_FLOAT(__device__, cyl_bessel_i0)
UMA_CUDA_FOR_FLOAT(__device__, cyl_bessel_i1)
#undef UMA_CUDA_FOR_FLOAT

// Clang declares these for the device, and leaves it to the toolkit to define them.
#define UMA_CUDA_OF_ONE(Result, name) \
  UMA_CUDA_DEVICE Result name(float a) { return name##f(a); }
#define UMA_CUDA_OF_TWO(name, B) \
  UMA_CUDA_DEVICE float name(float a, B b) { return name##f(a, b); }
UMA_CUDA_OF_ONE(float, acosh)
UMA_CUDA_OF_ONE(float, asinh)
UMA_CUDA_OF_ONE(float, atanh)
UMA_CUDA_OF_ONE(float, cbrt)
UMA_CUDA_OF_ONE(float, erf)
UMA_CUDA_OF_ONE(float, erfc)
UMA_CUDA_OF_ONE(float, exp2)
UMA_CUDA_OF_ONE(float, expm1)
UMA_CUDA_OF_ONE(float, lgamma)
UMA_CUDA_OF_ONE(float, log1p)
UMA_CUDA_OF_ONE(float, log2)
UMA_CUDA_OF_ONE(float, logb)
UMA_CUDA_OF_ONE(float, nearbyint)
UMA_CUDA_OF_ONE(float, rint)
UMA_CUDA_OF_ONE(float, round)
UMA_CUDA_OF_ONE(float, tgamma)
UMA_CUDA_OF_ONE(float, trunc)
UMA_CUDA_OF_ONE(int, ilogb)
UMA_CUDA_OF_ONE(long, lrint)
UMA_CUDA_OF_ONE(long, lround)
UMA_CUDA_OF_ONE(long long, llrint)
UMA_CUDA_OF_ONE(long long, llround)
UMA_CUDA_OF_TWO(copysign, float)
UMA_CUDA_OF_TWO(fdim, float)
UMA_CUDA_OF_TWO(fmax, float)
UMA_CUDA_OF_TWO(fmin, float)
UMA_CUDA_OF_TWO(hypot, float)
UMA_CUDA_OF_TWO(nextafter, float)
UMA_CUDA_OF_TWO(remainder, float)
UMA_CUDA_OF_TWO(scalbn, int)
UMA_CUDA_OF_TWO(scalbln, long)
#undef UMA_CUDA_OF_TWO
#undef UMA_CUDA_OF_ONE
UMA_CUDA_DEVICE float fma(float a, float b, float c) { return fmaf(a, b, c); }
UMA_CUDA_DEVICE float remquo(float a, float b, int* quotient) { return remquof(a, b, quotient); }
UMA_CUDA_DEVICE double nan(const char* /*payload*/) { return __builtin_nan(""); }
UMA_CUDA_DEVICE float nanf(const char* /*payload*/) { return __builtin_nanf(""); }

static inline __host__ __device__ void sincos(float a, float* sine, float* cosine) {
  sincosf(a, sine, cosine);
}
UMA_CUDA_DEVICE void sincospi(float a, float* sine, float* cosine) { sincospif(a, sine, cosine); }
UMA_CUDA_DEVICE float __tanhf(float a) { return __nv_fast_tanhf(a); }
UMA_CUDA_DEVICE float saturate(float a) { return __saturatef(a); }
