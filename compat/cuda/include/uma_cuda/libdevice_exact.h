// Those of libdevice's functions that are one or a few PTX instructions. Clang's maths and
// intrinsics call them by these names.
#pragma once

#define UMA_CUDA_LIBDEVICE extern "C" __device__ __forceinline__
#ifdef __CUDA_FTZ
#define UMA_CUDA_FTZ ".ftz"
#else
#define UMA_CUDA_FTZ ""
#endif

// Assembly keeps the compiler from fusing or folding an operation with another rounding.
#define UMA_CUDA_UNARY(name, Result, result_kind, Argument, kind, instruction) \
  UMA_CUDA_LIBDEVICE Result __nv_##name(Argument a) {                          \
    Result result;                                                             \
    asm(instruction " %0, %1;" : "=" result_kind(result) : kind(a));           \
    return result;                                                             \
  }
#define UMA_CUDA_BINARY(name, T, kind, instruction)                        \
  UMA_CUDA_LIBDEVICE T __nv_##name(T a, T b) {                             \
    T result;                                                              \
    asm(instruction " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b)); \
    return result;                                                         \
  }
#define UMA_CUDA_TERNARY(name, T, kind, instruction)                                    \
  UMA_CUDA_LIBDEVICE T __nv_##name(T a, T b, T c) {                                     \
    T result;                                                                           \
    asm(instruction " %0, %1, %2, %3;" : "=" kind(result) : kind(a), kind(b), kind(c)); \
    return result;                                                                      \
  }

#define UMA_CUDA_ARITHMETIC(letter, T, kind, mode, form)            \
  UMA_CUDA_BINARY(letter##add_##mode, T, kind, "add." form)         \
  UMA_CUDA_BINARY(letter##sub_##mode, T, kind, "sub." form)         \
  UMA_CUDA_BINARY(letter##mul_##mode, T, kind, "mul." form)         \
  UMA_CUDA_BINARY(letter##div_##mode, T, kind, "div." form)         \
  UMA_CUDA_UNARY(letter##rcp_##mode, T, kind, T, kind, "rcp." form) \
  UMA_CUDA_UNARY(letter##sqrt_##mode, T, kind, T, kind, "sqrt." form)
#define UMA_CUDA_INTEGER(name, T, kind, type, mode, rounding)                                    \
  UMA_CUDA_UNARY(float2##name##_##mode, T, kind, float, "f",                                     \
                 "cvt." rounding "i" UMA_CUDA_FTZ "." type ".f32")                               \
  UMA_CUDA_UNARY(double2##name##_##mode, T, kind, double, "d", "cvt." rounding "i." type ".f64") \
  UMA_CUDA_UNARY(name##2float_##mode, float, "f", T, kind, "cvt." rounding ".f32." type)         \
  UMA_CUDA_UNARY(name##2double_##mode, double, "d", T, kind, "cvt." rounding ".f64." type)
#define UMA_CUDA_ROUNDED(mode, rounding)                                         \
  UMA_CUDA_ARITHMETIC(f, float, "f", mode, rounding UMA_CUDA_FTZ ".f32")         \
  UMA_CUDA_ARITHMETIC(d, double, "d", mode, rounding ".f64")                     \
  UMA_CUDA_TERNARY(fmaf_##mode, float, "f", "fma." rounding UMA_CUDA_FTZ ".f32") \
  UMA_CUDA_TERNARY(fmaf_ieee_##mode, float, "f", "fma." rounding ".f32")         \
  UMA_CUDA_TERNARY(fma_##mode, double, "d", "fma." rounding ".f64")              \
  UMA_CUDA_UNARY(double2float_##mode, float, "f", double, "d",                   \
                 "cvt." rounding UMA_CUDA_FTZ ".f32.f64")                        \
  UMA_CUDA_INTEGER(int, int, "r", "s32", mode, rounding)                         \
  UMA_CUDA_INTEGER(uint, unsigned, "r", "u32", mode, rounding)                   \
  UMA_CUDA_INTEGER(ll, long long, "l", "s64", mode, rounding)                    \
  UMA_CUDA_INTEGER(ull, unsigned long long, "l", "u64", mode, rounding)
UMA_CUDA_ROUNDED(rn, "rn")
UMA_CUDA_ROUNDED(rz, "rz")
UMA_CUDA_ROUNDED(ru, "rp")
UMA_CUDA_ROUNDED(rd, "rm")

UMA_CUDA_UNARY(saturatef, float, "f", float, "f", "cvt" UMA_CUDA_FTZ ".sat.f32.f32")
UMA_CUDA_UNARY(rsqrtf, float, "f", float, "f", "rsqrt.approx" UMA_CUDA_FTZ ".f32")
UMA_CUDA_UNARY(fast_sinf, float, "f", float, "f", "sin.approx" UMA_CUDA_FTZ ".f32")
UMA_CUDA_UNARY(fast_cosf, float, "f", float, "f", "cos.approx" UMA_CUDA_FTZ ".f32")
UMA_CUDA_UNARY(fast_log2f, float, "f", float, "f", "lg2.approx" UMA_CUDA_FTZ ".f32")
UMA_CUDA_UNARY(fast_exp2f, float, "f", float, "f", "ex2.approx" UMA_CUDA_FTZ ".f32")
UMA_CUDA_UNARY(fast_tanhf, float, "f", float, "f", "tanh.approx.f32")
UMA_CUDA_UNARY(llrintf, long long, "l", float, "f", "cvt.rni.s64.f32")
UMA_CUDA_UNARY(llrint, long long, "l", double, "d", "cvt.rni.s64.f64")
UMA_CUDA_BINARY(fast_fdividef, float, "f", "div.approx" UMA_CUDA_FTZ ".f32")
UMA_CUDA_BINARY(mul24, int, "r", "mul24.lo.s32")
UMA_CUDA_BINARY(umul24, unsigned, "r", "mul24.lo.u32")
UMA_CUDA_BINARY(mulhi, int, "r", "mul.hi.s32")
UMA_CUDA_BINARY(umulhi, unsigned, "r", "mul.hi.u32")
UMA_CUDA_BINARY(mul64hi, long long, "l", "mul.hi.s64")
UMA_CUDA_BINARY(umul64hi, unsigned long long, "l", "mul.hi.u64")
UMA_CUDA_TERNARY(sad, int, "r", "sad.s32")
UMA_CUDA_TERNARY(usad, unsigned, "r", "sad.u32")
#undef UMA_CUDA_ROUNDED
#undef UMA_CUDA_INTEGER
#undef UMA_CUDA_ARITHMETIC
#undef UMA_CUDA_TERNARY
#undef UMA_CUDA_BINARY
#undef UMA_CUDA_UNARY

#define UMA_CUDA_IS(signature, ...) \
  UMA_CUDA_LIBDEVICE signature { return __VA_ARGS__; }

#define UMA_CUDA_BUILT_IN(T, f)                                          \
  UMA_CUDA_IS(T __nv_fabs##f(T a), __builtin_fabs##f(a))                 \
  UMA_CUDA_IS(T __nv_ceil##f(T a), __builtin_ceil##f(a))                 \
  UMA_CUDA_IS(T __nv_floor##f(T a), __builtin_floor##f(a))               \
  UMA_CUDA_IS(T __nv_trunc##f(T a), __builtin_trunc##f(a))               \
  UMA_CUDA_IS(T __nv_round##f(T a), __builtin_round##f(a))               \
  UMA_CUDA_IS(T __nv_sqrt##f(T a), __builtin_sqrt##f(a))                 \
  UMA_CUDA_IS(T __nv_fmin##f(T a, T b), __builtin_fmin##f(a, b))         \
  UMA_CUDA_IS(T __nv_fmax##f(T a, T b), __builtin_fmax##f(a, b))         \
  UMA_CUDA_IS(T __nv_copysign##f(T a, T b), __builtin_copysign##f(a, b)) \
  UMA_CUDA_IS(T __nv_fma##f(T a, T b, T c), __builtin_fma##f(a, b, c))   \
  UMA_CUDA_IS(T __nv_fdim##f(T a, T b), a <= b ? T(0) : a - b)           \
  UMA_CUDA_IS(T __nv_nan##f(const signed char*), __builtin_nan##f(""))   \
  UMA_CUDA_IS(long long __nv_llround##f(T a), __nv_llrint##f(__builtin_round##f(a)))
UMA_CUDA_BUILT_IN(float, f)
UMA_CUDA_BUILT_IN(double, )
#undef UMA_CUDA_BUILT_IN

UMA_CUDA_IS(int __nv_finitef(float a), __builtin_isfinite(a))
UMA_CUDA_IS(int __nv_isfinited(double a), __builtin_isfinite(a))
UMA_CUDA_IS(int __nv_isinff(float a), __builtin_fabsf(a) == __builtin_inff())
UMA_CUDA_IS(int __nv_isinfd(double a), __builtin_fabs(a) == __builtin_inf())
UMA_CUDA_IS(int __nv_isnanf(float a), __builtin_isnan(a))
UMA_CUDA_IS(int __nv_isnand(double a), __builtin_isnan(a))
UMA_CUDA_IS(int __nv_signbitf(float a), __builtin_bit_cast(int, a) < 0)
UMA_CUDA_IS(int __nv_signbitd(double a), __builtin_bit_cast(long long, a) < 0)

UMA_CUDA_IS(int __nv_float_as_int(float a), __builtin_bit_cast(int, a))
UMA_CUDA_IS(unsigned __nv_float_as_uint(float a), __builtin_bit_cast(unsigned, a))
UMA_CUDA_IS(float __nv_int_as_float(int a), __builtin_bit_cast(float, a))
UMA_CUDA_IS(float __nv_uint_as_float(unsigned a), __builtin_bit_cast(float, a))
UMA_CUDA_IS(double __nv_longlong_as_double(long long a), __builtin_bit_cast(double, a))
UMA_CUDA_IS(unsigned long long __nv_double_as_longlong(double a),
            __builtin_bit_cast(unsigned long long, a))
UMA_CUDA_IS(int __nv_double2hiint(double a), int(__nv_double_as_longlong(a) >> 32))
UMA_CUDA_IS(int __nv_double2loint(double a), int(__nv_double_as_longlong(a)))
UMA_CUDA_IS(double __nv_hiloint2double(int high, int low),
            __builtin_bit_cast(double, 1ULL * unsigned(high) << 32 | unsigned(low)))

UMA_CUDA_IS(double __nv_rsqrt(double a), 1 / __builtin_sqrt(a))
UMA_CUDA_IS(float __nv_frsqrt_rn(float a), float(__nv_rsqrt(a)))
UMA_CUDA_IS(float __nv_fast_expf(float a), __nv_fast_exp2f(a* float(M_LOG2E)))
UMA_CUDA_IS(float __nv_fast_exp10f(float a), __nv_fast_exp2f(a* float(M_LN10 / M_LN2)))
UMA_CUDA_IS(float __nv_fast_logf(float a), __nv_fast_log2f(a) * float(M_LN2))
UMA_CUDA_IS(float __nv_fast_log10f(float a), __nv_fast_log2f(a) * float(M_LN2 / M_LN10))
UMA_CUDA_IS(float __nv_fast_powf(float a, float b), __nv_fast_exp2f(__nv_fast_log2f(a) * b))
UMA_CUDA_IS(float __nv_fast_tanf(float a), __nv_fast_fdividef(__nv_fast_sinf(a), __nv_fast_cosf(a)))
UMA_CUDA_LIBDEVICE void __nv_fast_sincosf(float a, float* sine, float* cosine) {
  *sine = __nv_fast_sinf(a);
  *cosine = __nv_fast_cosf(a);
}

#define UMA_CUDA_ORDERED(prefix, T)                          \
  UMA_CUDA_IS(T __nv_##prefix##min(T a, T b), a < b ? a : b) \
  UMA_CUDA_IS(T __nv_##prefix##max(T a, T b), a > b ? a : b)
UMA_CUDA_ORDERED(, int)
UMA_CUDA_ORDERED(u, unsigned)
UMA_CUDA_ORDERED(ll, long long)
UMA_CUDA_ORDERED(ull, unsigned long long)
#undef UMA_CUDA_ORDERED

UMA_CUDA_IS(int __nv_abs(int a), a < 0 ? int(0U - a) : a)
UMA_CUDA_IS(long long __nv_llabs(long long a), a < 0 ? (long long)(0ULL - a) : a)
UMA_CUDA_IS(int __nv_brev(int a), __builtin_bitreverse32(a))
UMA_CUDA_IS(long long __nv_brevll(long long a), __builtin_bitreverse64(a))
UMA_CUDA_IS(int __nv_clz(int a), __builtin_clzg(unsigned(a), 32))
UMA_CUDA_IS(int __nv_clzll(long long a), __builtin_clzg(1ULL * a, 64))
UMA_CUDA_IS(int __nv_ffs(int a), __builtin_ffs(a))
UMA_CUDA_IS(int __nv_ffsll(long long a), __builtin_ffsll(a))
UMA_CUDA_IS(int __nv_popc(unsigned a), __builtin_popcount(a))
UMA_CUDA_IS(int __nv_popcll(unsigned long long a), __builtin_popcountll(a))
// The instruction would spread a byte's sign if the fourth bit of its selector were set.
UMA_CUDA_IS(int __nv_byte_perm(int a, int b, int selectors), __nvvm_prmt(a, b, selectors & 0x7777))
UMA_CUDA_IS(int __nv_hadd(int a, int b), (a & b) + ((a ^ b) >> 1))
UMA_CUDA_IS(int __nv_rhadd(int a, int b), (a | b) - ((a ^ b) >> 1))
UMA_CUDA_IS(int __nv_uhadd(unsigned a, unsigned b), (a & b) + ((a ^ b) >> 1))
UMA_CUDA_IS(unsigned __nv_urhadd(unsigned a, unsigned b), (a | b) - ((a ^ b) >> 1))
