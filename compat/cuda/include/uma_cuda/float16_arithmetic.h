// A 16-bit type's arithmetic and comparisons, for the host and the device. See float16.h.

#define UMA_EACH(name, single) \
  UMA_CUDA_ANYWHERE UMA_TWO name(UMA_TWO a) { return {single(a.x), single(a.y)}; }
#define UMA_EACH_OF_TWO(name, single)                    \
  UMA_CUDA_ANYWHERE UMA_TWO name(UMA_TWO a, UMA_TWO b) { \
    return {single(a.x, b.x), single(a.y, b.y)};         \
  }

#ifdef __CUDA_ARCH__
#define UMA_BINARY(name, pair_name, instruction, on_host)                                          \
  UMA_CUDA_ANYWHERE UMA_ONE name(UMA_ONE a, UMA_ONE b) {                                           \
    unsigned short bits;                                                                           \
    asm(instruction "." UMA_PTX " %0, %1, %2;" : "=h"(bits) : "h"(UMA_BITS(a)), "h"(UMA_BITS(b))); \
    return UMA_FROM_BITS(bits);                                                                    \
  }                                                                                                \
  UMA_CUDA_ANYWHERE UMA_TWO pair_name(UMA_TWO a, UMA_TWO b) {                                      \
    unsigned bits;                                                                                 \
    asm(instruction "." UMA_PTX "x2 %0, %1, %2;"                                                   \
        : "=r"(bits)                                                                               \
        : "r"(__uma::same_bits<unsigned>(a)), "r"(__uma::same_bits<unsigned>(b)));                 \
    return __uma::same_bits<UMA_TWO>(bits);                                                        \
  }
#else
// A double has so many more digits that rounding to it first changes no result.
#define UMA_BINARY(name, pair_name, instruction, on_host)           \
  UMA_CUDA_ANYWHERE UMA_ONE name(UMA_ONE first, UMA_ONE second) {   \
    const double a = UMA_TO_FLOAT(first), b = UMA_TO_FLOAT(second); \
    return UMA_NAME(__double2, )(on_host);                          \
  }                                                                 \
  UMA_EACH_OF_TWO(pair_name, name)
#endif
#define UMA_LEAST (a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b)
#define UMA_MOST (a > b || b != b || (a == b && __builtin_signbit(b)) ? a : b)
UMA_BINARY(__hadd, __hadd2, "add.rn", a + b)
UMA_BINARY(__hsub, __hsub2, "sub.rn", a - b)
UMA_BINARY(__hmul, __hmul2, "mul.rn", (a * b))
UMA_BINARY(__hadd_rn, __hadd2_rn, "add.rn", a + b)
UMA_BINARY(__hsub_rn, __hsub2_rn, "sub.rn", a - b)
UMA_BINARY(__hmul_rn, __hmul2_rn, "mul.rn", (a * b))
UMA_BINARY(__hmin, __hmin2, "min", UMA_LEAST)
UMA_BINARY(__hmax, __hmax2, "max", UMA_MOST)
UMA_BINARY(__hmin_nan, __hmin2_nan, "min.NaN", a != a || b != b ? a + b : UMA_LEAST)
UMA_BINARY(__hmax_nan, __hmax2_nan, "max.NaN", a != a || b != b ? a + b : UMA_MOST)
#undef UMA_MOST
#undef UMA_LEAST
#undef UMA_BINARY

UMA_CUDA_ANYWHERE UMA_ONE __hdiv(UMA_ONE a, UMA_ONE b) {
  return UMA_NAME(__double2, )(double(UMA_TO_FLOAT(a)) / UMA_TO_FLOAT(b));
}
UMA_EACH_OF_TWO(__h2div, __hdiv)

UMA_CUDA_ANYWHERE bool __hisnan(UMA_ONE a) { return __builtin_isnan(UMA_TO_FLOAT(a)); }
UMA_CUDA_ANYWHERE int __hisinf(UMA_ONE a) {
  const float value = UMA_TO_FLOAT(a);
  return (value == __builtin_inff()) - (value == -__builtin_inff());
}
UMA_CUDA_ANYWHERE UMA_TWO __hisnan2(UMA_TWO a) {
  return UMA_NAME(__floats2, 2_rn)(__hisnan(a.x), __hisnan(a.y));
}
UMA_CUDA_ANYWHERE UMA_ONE __hneg(UMA_ONE a) {
  return UMA_FROM_BITS(__hisnan(a) ? 0x7FFF : UMA_BITS(a) ^ 0x8000);
}
UMA_CUDA_ANYWHERE UMA_ONE __habs(UMA_ONE a) {
  return UMA_FROM_BITS(__hisnan(a) ? 0x7FFF : UMA_BITS(a) & 0x7FFF);
}
UMA_EACH(__hneg2, __hneg)
UMA_EACH(__habs2, __habs)

namespace __uma {
UMA_CUDA_ANYWHERE UMA_ONE saturated(UMA_ONE a) {
  const float value = UMA_TO_FLOAT(a);
  return UMA_FROM_FLOAT(value > 1 ? 1 : value > 0 ? value : 0);
}
}  // namespace __uma

#define UMA_SATURATING(name)                                   \
  UMA_CUDA_ANYWHERE UMA_ONE name##_sat(UMA_ONE a, UMA_ONE b) { \
    return __uma::saturated(name(a, b));                       \
  }                                                            \
  UMA_EACH_OF_TWO(name##2_sat, name##_sat)
UMA_SATURATING(__hadd)
UMA_SATURATING(__hsub)
UMA_SATURATING(__hmul)
#undef UMA_SATURATING

#define UMA_COMPARISON(name, holds)                                             \
  UMA_CUDA_ANYWHERE bool __h##name(UMA_ONE first, UMA_ONE second) {             \
    const float a = UMA_TO_FLOAT(first), b = UMA_TO_FLOAT(second);              \
    return holds;                                                               \
  }                                                                             \
  UMA_CUDA_ANYWHERE UMA_TWO __h##name##2(UMA_TWO a, UMA_TWO b) {                \
    return UMA_NAME(__floats2, 2_rn)(__h##name(a.x, b.x), __h##name(a.y, b.y)); \
  }                                                                             \
  UMA_CUDA_ANYWHERE unsigned __h##name##2_mask(UMA_TWO a, UMA_TWO b) {          \
    return 0xFFFFU * __h##name(a.x, b.x) | 0xFFFF0000U * __h##name(a.y, b.y);   \
  }                                                                             \
  UMA_CUDA_ANYWHERE bool __hb##name##2(UMA_TWO a, UMA_TWO b) {                  \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                          \
  }
UMA_COMPARISON(eq, a == b)
UMA_COMPARISON(ne, (a < b || a > b))
UMA_COMPARISON(lt, a < b)
UMA_COMPARISON(le, a <= b)
UMA_COMPARISON(gt, a > b)
UMA_COMPARISON(ge, a >= b)
UMA_COMPARISON(equ, !(a < b || a > b))
UMA_COMPARISON(neu, a != b)
UMA_COMPARISON(ltu, !(a >= b))
UMA_COMPARISON(leu, !(a > b))
UMA_COMPARISON(gtu, !(a <= b))
UMA_COMPARISON(geu, !(a < b))
#undef UMA_COMPARISON
#undef UMA_EACH_OF_TWO
#undef UMA_EACH

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_OPERATOR(T, symbol, function)                                                \
  UMA_CUDA_ANYWHERE T operator symbol(const T& a, const T& b) { return function(a, b); } \
  UMA_CUDA_ANYWHERE T& operator symbol##=(T & a, const T & b) { return a = function(a, b); }
#define UMA_RELATION(T, symbol, function) \
  UMA_CUDA_ANYWHERE bool operator symbol(const T& a, const T& b) { return function(a, b); }
#define UMA_STEP(T, symbol, step)                                     \
  UMA_CUDA_ANYWHERE T& operator symbol(T & a) { return a += (step); } \
  UMA_CUDA_ANYWHERE T operator symbol(T& a, int) {                    \
    const T old = a;                                                  \
    a += (step);                                                      \
    return old;                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define UMA_OPERATORS(T, two, both, divide, constant)     \
  UMA_OPERATOR(T, +, __hadd##two)                         \
  UMA_OPERATOR(T, -, __hsub##two)                         \
  UMA_OPERATOR(T, *, __hmul##two)                         \
  UMA_OPERATOR(T, /, divide)                              \
  UMA_RELATION(T, ==, __h##both##eq##two)                 \
  UMA_RELATION(T, !=, __h##both##neu##two)                \
  UMA_RELATION(T, <, __h##both##lt##two)                  \
  UMA_RELATION(T, <=, __h##both##le##two)                 \
  UMA_RELATION(T, >, __h##both##gt##two)                  \
  UMA_RELATION(T, >=, __h##both##ge##two)                 \
  UMA_STEP(T, ++, constant(1))                            \
  UMA_STEP(T, --, constant(-1))                           \
  UMA_CUDA_ANYWHERE T operator+(const T& a) { return a; } \
  UMA_CUDA_ANYWHERE T operator-(const T& a) { return __hneg##two(a); }
#ifdef UMA_HAS_OPERATORS
UMA_OPERATORS(UMA_ONE, , , __hdiv, UMA_FROM_FLOAT)
#endif
#ifdef UMA_HAS_PAIR_OPERATORS
UMA_OPERATORS(UMA_TWO, 2, b, __h2div, UMA_NAME(__float2, 2_rn))
#endif
#undef UMA_OPERATORS
#undef UMA_STEP
#undef UMA_RELATION
#undef UMA_OPERATOR
