// The integer intrinsics that Clang's headers leave out.
#pragma once

#define UMA_CUDA_TERNARY(name, T, instruction)                                   \
  UMA_CUDA_DEVICE T name(T a, T b, T c) {                                        \
    T result;                                                                    \
    asm(instruction " %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c)); \
    return result;                                                               \
  }
UMA_CUDA_TERNARY(__funnelshift_l, unsigned, "shf.l.wrap.b32")
UMA_CUDA_TERNARY(__funnelshift_lc, unsigned, "shf.l.clamp.b32")
UMA_CUDA_TERNARY(__funnelshift_r, unsigned, "shf.r.wrap.b32")
UMA_CUDA_TERNARY(__funnelshift_rc, unsigned, "shf.r.clamp.b32")

#define UMA_CUDA_DOT(name, instruction, Signed, Unsigned)                             \
  UMA_CUDA_TERNARY(name, int, instruction ".s32.s32")                                 \
  UMA_CUDA_TERNARY(name, unsigned, instruction ".u32.u32")                            \
  UMA_CUDA_DEVICE int name(Signed a, char4 b, int c) {                                \
    return name(__builtin_bit_cast(int, a), __builtin_bit_cast(int, b), c);           \
  }                                                                                   \
  UMA_CUDA_DEVICE unsigned name(Unsigned a, uchar4 b, unsigned c) {                   \
    return name(__builtin_bit_cast(unsigned, a), __builtin_bit_cast(unsigned, b), c); \
  }
UMA_CUDA_DOT(__dp4a, "dp4a", char4, uchar4)
UMA_CUDA_DOT(__dp2a_lo, "dp2a.lo", short2, ushort2)
UMA_CUDA_DOT(__dp2a_hi, "dp2a.hi", short2, ushort2)
#undef UMA_CUDA_DOT
#undef UMA_CUDA_TERNARY

UMA_CUDA_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
  return __nvvm_fns(mask, base, offset);
}
