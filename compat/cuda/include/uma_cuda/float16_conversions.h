// A 16-bit type's conversions, and the moves within a pair. See float16.h.

UMA_CUDA_ANYWHERE unsigned short UMA_BITS(UMA_ONE a) { return __uma::same_bits<unsigned short>(a); }
UMA_CUDA_ANYWHERE UMA_ONE UMA_FROM_BITS(unsigned short bits) { return UMA_ONE(UMA_ONE_RAW{bits}); }
UMA_CUDA_ANYWHERE short UMA_NAME(__, _as_short)(UMA_ONE a) { return __uma::same_bits<short>(a); }
UMA_CUDA_ANYWHERE UMA_ONE UMA_NAME(__short_as_, )(short bits) {
  return __uma::same_bits<UMA_ONE>(bits);
}

#ifdef __CUDA_ARCH__
#define UMA_NARROW(name, T, kind, type, rounding, on_host)                       \
  UMA_CUDA_ANYWHERE UMA_ONE name(T a) {                                          \
    unsigned short bits;                                                         \
    asm("cvt." rounding "." UMA_PTX "." type " %0, %1;" : "=h"(bits) : kind(a)); \
    return UMA_FROM_BITS(bits);                                                  \
  }
#else
#define UMA_NARROW(name, T, kind, type, rounding, on_host)                  \
  UMA_CUDA_ANYWHERE UMA_ONE name(T a) {                                     \
    return UMA_FROM_BITS(static_cast<unsigned short>(UMA_FORMAT::on_host)); \
  }
#endif
#define UMA_INTEGER(name, T, kind, type, mode, rounding)                 \
  UMA_NARROW(UMA_NAME(__##name##2, _##mode), T, kind, type, rounding,    \
             from_integer(a, __uma::Rounding::mode))                     \
  UMA_CUDA_ANYWHERE T UMA_NAME(__, 2##name##_##mode)(UMA_ONE a) {        \
    return __uma::to_integer<T>(UMA_TO_FLOAT(a), __uma::Rounding::mode); \
  }
#define UMA_ROUNDED(mode, rounding)                                    \
  UMA_NARROW(UMA_NAME(__float2, _##mode), float, "f", "f32", rounding, \
             from_real(a, __uma::Rounding::mode))                      \
  UMA_INTEGER(short, short, "h", "s16", mode, rounding)                \
  UMA_INTEGER(ushort, unsigned short, "h", "u16", mode, rounding)      \
  UMA_INTEGER(int, int, "r", "s32", mode, rounding)                    \
  UMA_INTEGER(uint, unsigned, "r", "u32", mode, rounding)              \
  UMA_INTEGER(ll, long long, "l", "s64", mode, rounding)               \
  UMA_INTEGER(ull, unsigned long long, "l", "u64", mode, rounding)
UMA_ROUNDED(rn, "rn")
UMA_ROUNDED(rz, "rz")
UMA_ROUNDED(ru, "rp")
UMA_ROUNDED(rd, "rm")
UMA_NARROW(UMA_NAME(__double2, ), double, "d", "f64", "rn", from_real(a, __uma::Rounding::rn))
#undef UMA_ROUNDED
#undef UMA_INTEGER
#undef UMA_NARROW

UMA_CUDA_ANYWHERE UMA_ONE UMA_FROM_FLOAT(float a) { return UMA_NAME(__float2, _rn)(a); }

UMA_CUDA_ANYWHERE float UMA_TO_FLOAT(UMA_ONE a) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32." UMA_PTX " %0, %1;" : "=f"(value) : "h"(UMA_BITS(a)));
  return value;
#else
  return UMA_FORMAT::to_float(UMA_BITS(a));
#endif
}

UMA_CUDA_ANYWHERE signed char UMA_NAME(__, 2char_rz)(UMA_ONE a) {
  return __uma::to_integer<signed char>(UMA_TO_FLOAT(a), __uma::Rounding::rz);
}
UMA_CUDA_ANYWHERE unsigned char UMA_NAME(__, 2uchar_rz)(UMA_ONE a) {
  return __uma::to_integer<unsigned char>(UMA_TO_FLOAT(a), __uma::Rounding::rz);
}

UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(make_, 2)(UMA_ONE low, UMA_ONE high) { return {low, high}; }
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__halves2, 2)(UMA_ONE low, UMA_ONE high) { return {low, high}; }
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__floats2, 2_rn)(float low, float high) {
  return {UMA_FROM_FLOAT(low), UMA_FROM_FLOAT(high)};
}
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__float2, 2_rn)(float a) {
  return UMA_NAME(__floats2, 2_rn)(a, a);
}
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__float22, 2_rn)(float2 a) {
  return UMA_NAME(__floats2, 2_rn)(a.x, a.y);
}
UMA_CUDA_ANYWHERE float __low2float(UMA_TWO a) { return UMA_TO_FLOAT(a.x); }
UMA_CUDA_ANYWHERE float __high2float(UMA_TWO a) { return UMA_TO_FLOAT(a.y); }
UMA_CUDA_ANYWHERE float2 UMA_NAME(__, 22float2)(UMA_TWO a) {
  return {__low2float(a), __high2float(a)};
}
UMA_CUDA_ANYWHERE UMA_ONE UMA_NAME(__low2, )(UMA_TWO a) { return a.x; }
UMA_CUDA_ANYWHERE UMA_ONE UMA_NAME(__high2, )(UMA_TWO a) { return a.y; }
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__low2, 2)(UMA_TWO a) { return {a.x, a.x}; }
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__high2, 2)(UMA_TWO a) { return {a.y, a.y}; }
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__lows2, 2)(UMA_TWO a, UMA_TWO b) { return {a.x, b.x}; }
UMA_CUDA_ANYWHERE UMA_TWO UMA_NAME(__highs2, 2)(UMA_TWO a, UMA_TWO b) { return {a.y, b.y}; }
UMA_CUDA_ANYWHERE UMA_TWO __lowhigh2highlow(UMA_TWO a) { return {a.y, a.x}; }
