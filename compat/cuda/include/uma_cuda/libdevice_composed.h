// Those of libdevice's functions that the C library lacks, or that return through a pointer. They
// are made of the ones that the PTX engine supplies, and work in double precision.
#pragma once

namespace __uma {

// The argument is reduced exactly, so whole and half turns give exact results.
__host__ __device__ inline double half_turns(double a, bool is_cosine) {
  const double halves = __builtin_rint(2 * __builtin_fabs(a));
  const bool is_whole = __builtin_fabs(a) >= 0x1p53 && __builtin_isfinite(a);
  const double rest = is_whole ? 0 : (__builtin_fabs(a) - halves / 2) * M_PI;
  if (__builtin_isnan(rest)) return rest;
  const int quadrant = (is_whole ? 0 : int(halves - 4 * __builtin_floor(halves / 4))) + is_cosine;
#ifdef __CUDA_ARCH__
  const double size = quadrant & 1 ? __nv_cos(rest) : __nv_sin(rest);
#else
  const double size = quadrant & 1 ? __builtin_cos(rest) : __builtin_sin(rest);
#endif
  const double value = quadrant & 2 ? 0 - size : size;
  return !is_cosine && __builtin_signbit(a) ? -value : value;
}

__device__ inline double scaled_erfc(double a) {
  if (a < -27) return __builtin_inf();
  if (a < 25) {
    const double square = __nv_dmul_rn(a, a);
    return __nv_exp(square) * (1 + __builtin_fma(a, a, -square)) * __nv_erfc(a);
  }
  // The asymptotic series, where erfc would soon underflow.
  double sum = 1;
  for (int k = 8; k > 0; --k) sum = 1 - sum * (k - 0.5) / a / a;
  return sum * (M_2_SQRTPI / 2) / a;
}

// For |a| <= 1/2. Newton's method doubles the digits at each step.
__device__ inline double central_inverse_erf(double a) {
  double root = a / M_2_SQRTPI;
  for (int step = 0; step < 5 && a != 0; ++step) {
    root -= (__nv_erf(root) - a) / M_2_SQRTPI * __nv_exp(root * root);
  }
  return root;
}

// For a <= 1/2. It solves log(erfc(root)) = log(a), which is smooth down to the smallest a.
__device__ inline double tail_inverse_erfc(double a) {
  if (a == 0) return __builtin_inf();
  const double logarithm = __nv_log(a);
  double root = __builtin_sqrt(-logarithm);
  for (int step = 0; step < 6; ++step) {
    const double scaled = scaled_erfc(root);
    root += (__nv_log(scaled) - __builtin_fma(root, root, logarithm)) * scaled / M_2_SQRTPI;
  }
  return root;
}

// The power series has only positive terms, so it is accurate wherever the result is finite.
__device__ inline double modified_bessel(int order, double a) {
  if (__builtin_isnan(a)) return a;
  double term = order ? a / 2 : 1;
  double sum = term;
  for (int k = 1; __builtin_fabs(term) > __builtin_fabs(sum) * 0x1p-55; ++k) {
    term *= a * a / (4.0 * k * (k + order));
    sum += term;
  }
  return sum;
}

template <class Real>
__device__ inline double length(int count, const Real* values) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum = __nv_hypot(sum, values[i]);
  return sum;
}

}  // namespace __uma

UMA_CUDA_IS(double __nv_sinpi(double a), __uma::half_turns(a, false))
UMA_CUDA_IS(double __nv_cospi(double a), __uma::half_turns(a, true))
UMA_CUDA_IS(double __nv_rcbrt(double a), 1 / __nv_cbrt(a))
UMA_CUDA_IS(double __nv_erfcx(double a), __uma::scaled_erfc(a))
UMA_CUDA_IS(double __nv_cyl_bessel_i0(double a), __uma::modified_bessel(0, a))
UMA_CUDA_IS(double __nv_cyl_bessel_i1(double a), __uma::modified_bessel(1, a))

UMA_CUDA_LIBDEVICE double __nv_erfinv(double a) {
  const double size = __builtin_fabs(a);
  if (size <= 0.5) return __uma::central_inverse_erf(a);
  return __builtin_copysign(__uma::tail_inverse_erfc(1 - size), a);
}

UMA_CUDA_LIBDEVICE double __nv_erfcinv(double a) {
  return a < 0.5   ? __uma::tail_inverse_erfc(a)
         : a > 1.5 ? -__uma::tail_inverse_erfc(2 - a)
                   : __uma::central_inverse_erf(1 - a);
}

// Far in the tail, the rounding of erfc's argument would cost hundreds of units in the last place.
UMA_CUDA_LIBDEVICE double __nv_normcdf(double a) {
  const double scaled = __nv_dmul_rn(-a, M_SQRT1_2);
  const double value = __nv_erfc(scaled) / 2;
  if (!(a < -1 && a > -40)) return value;
  constexpr double kRestOfRoot = -4.833646656726457e-17;  // sqrt(1/2) - M_SQRT1_2
  return value * (1 - 2 * scaled * (__builtin_fma(-a, M_SQRT1_2, -scaled) - a * kRestOfRoot));
}

UMA_CUDA_IS(double __nv_normcdfinv(double a), 0 - M_SQRT2 * __nv_erfcinv(2 * a))

UMA_CUDA_LIBDEVICE double __nv_frexp(double a, int* exponent) {
  *exponent = a == 0 || !__builtin_isfinite(a) ? 0 : __nv_ilogb(a) + 1;
  return __nv_ldexp(a, -*exponent);
}

UMA_CUDA_LIBDEVICE double __nv_remquo(double a, double b, int* quotient) {
  // What is left after whole multiples of 8b decides the quotient's low three bits.
  const double size = __builtin_fabs(b);
  const double low = __nv_fmod(__builtin_fabs(a), 8 * size);
  const int bits = __nv_double2int_rn(low / size - __nv_remainder(low, size) / size) & 7;
  *quotient = (a < 0) != (b < 0) ? -bits : bits;
  return __nv_remainder(a, b);
}

#define UMA_CUDA_NARROWED(name) UMA_CUDA_IS(float __nv_##name##f(float a), float(__nv_##name(a)))
UMA_CUDA_NARROWED(sinpi)
UMA_CUDA_NARROWED(cospi)
UMA_CUDA_NARROWED(rcbrt)
UMA_CUDA_NARROWED(erfcx)
UMA_CUDA_NARROWED(erfinv)
UMA_CUDA_NARROWED(erfcinv)
UMA_CUDA_NARROWED(normcdf)
UMA_CUDA_NARROWED(normcdfinv)
UMA_CUDA_NARROWED(cyl_bessel_i0)
UMA_CUDA_NARROWED(cyl_bessel_i1)
#undef UMA_CUDA_NARROWED
UMA_CUDA_IS(float __nv_frexpf(float a, int* exponent), float(__nv_frexp(a, exponent)))
UMA_CUDA_IS(float __nv_remquof(float a, float b, int* quotient), float(__nv_remquo(a, b, quotient)))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_CUDA_COMPOSED(T, f)                                                                 \
  UMA_CUDA_IS(T __nv_scalbn##f(T a, int exponent), __nv_ldexp##f(a, exponent))                  \
  UMA_CUDA_IS(T __nv_powi##f(T a, int power), T(power == 2 ? a * a : __nv_pow(a, power)))       \
  UMA_CUDA_IS(T __nv_rhypot##f(T a, T b), T(1 / __nv_hypot(a, b)))                              \
  UMA_CUDA_IS(T __nv_norm##f(int count, const T* values), T(__uma::length(count, values)))      \
  UMA_CUDA_IS(T __nv_rnorm##f(int count, const T* values), T(1 / __uma::length(count, values))) \
  UMA_CUDA_IS(T __nv_norm3d##f(T a, T b, T c), T(__nv_hypot(__nv_hypot(a, b), c)))              \
  UMA_CUDA_IS(T __nv_rnorm3d##f(T a, T b, T c), T(1 / __nv_hypot(__nv_hypot(a, b), c)))         \
  UMA_CUDA_IS(T __nv_norm4d##f(T a, T b, T c, T d),                                             \
              T(__nv_hypot(__nv_hypot(a, b), __nv_hypot(c, d))))                                \
  UMA_CUDA_IS(T __nv_rnorm4d##f(T a, T b, T c, T d),                                            \
              T(1 / __nv_hypot(__nv_hypot(a, b), __nv_hypot(c, d))))                            \
  UMA_CUDA_LIBDEVICE T __nv_modf##f(T a, T* whole) {                                            \
    *whole = __builtin_trunc##f(a);                                                             \
    return __builtin_copysign##f(__builtin_isinf(a) ? T(0) : a - *whole, a);                    \
  }                                                                                             \
  UMA_CUDA_LIBDEVICE void __nv_sincos##f(T a, T* sine, T* cosine) {                             \
    *sine = __nv_sin##f(a);                                                                     \
    *cosine = __nv_cos##f(a);                                                                   \
  }                                                                                             \
  UMA_CUDA_LIBDEVICE void __nv_sincospi##f(T a, T* sine, T* cosine) {                           \
    *sine = __nv_sinpi##f(a);                                                                   \
    *cosine = __nv_cospi##f(a);                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
UMA_CUDA_COMPOSED(float, f)
UMA_CUDA_COMPOSED(double, )
#undef UMA_CUDA_COMPOSED
