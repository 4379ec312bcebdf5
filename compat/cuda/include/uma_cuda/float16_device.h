// What only device code can do with a 16-bit type. See float16.h.

#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))

#define UMA_FUSED(T, Word, kind, name, instruction)                         \
  UMA_CUDA_DEVICE T name(T a, T b, T c) {                                   \
    Word bits;                                                              \
    asm(instruction " %0, %1, %2, %3;"                                      \
        : "=" kind(bits)                                                    \
        : kind(__uma::same_bits<Word>(a)), kind(__uma::same_bits<Word>(b)), \
          kind(__uma::same_bits<Word>(c)));                                 \
    return __uma::same_bits<T>(bits);                                       \
  }
#define UMA_SHUFFLE(T, Word, name, Lane)                                           \
  UMA_CUDA_DEVICE T name(unsigned mask, T value, Lane lane, int width = 32) {      \
    return __uma::same_bits<T>(                                                    \
        (Word)(name(mask, unsigned(__uma::same_bits<Word>(value)), lane, width))); \
  }
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_IN_REGISTER(T, Word, kind, two, type)                    \
  UMA_FUSED(T, Word, kind, __hfma##two, "fma.rn." type)              \
  UMA_FUSED(T, Word, kind, __hfma##two##_relu, "fma.rn.relu." type)  \
  UMA_SHUFFLE(T, Word, __shfl_sync, int)                             \
  UMA_SHUFFLE(T, Word, __shfl_up_sync, unsigned)                     \
  UMA_SHUFFLE(T, Word, __shfl_down_sync, unsigned)                   \
  UMA_SHUFFLE(T, Word, __shfl_xor_sync, int)                         \
  UMA_CUDA_DEVICE T atomicAdd(T* address, T value) {                 \
    Word old;                                                        \
    asm volatile("atom.add.noftz." type " %0, [%1], %2;"             \
                 : "=" kind(old)                                     \
                 : "l"(address), kind(__uma::same_bits<Word>(value)) \
                 : "memory");                                        \
    return __uma::same_bits<T>(old);                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
UMA_IN_REGISTER(UMA_ONE, unsigned short, "h", , UMA_PTX)
UMA_IN_REGISTER(UMA_TWO, unsigned, "r", 2, UMA_PTX "x2")
#undef UMA_IN_REGISTER
#undef UMA_SHUFFLE
#undef UMA_FUSED

UMA_CUDA_DEVICE UMA_ONE __hfma_sat(UMA_ONE a, UMA_ONE b, UMA_ONE c) {
  return __uma::saturated(__hfma(a, b, c));
}
UMA_CUDA_DEVICE UMA_TWO __hfma2_sat(UMA_TWO a, UMA_TWO b, UMA_TWO c) {
  return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)};
}
// The pairs are complex numbers.
UMA_CUDA_DEVICE UMA_TWO __hcmadd(UMA_TWO a, UMA_TWO b, UMA_TWO c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

#define UMA_THROUGH_FLOAT(name, function)                                                          \
  UMA_CUDA_DEVICE UMA_ONE h##name(UMA_ONE a) { return UMA_FROM_FLOAT(function(UMA_TO_FLOAT(a))); } \
  UMA_CUDA_DEVICE UMA_TWO h2##name(UMA_TWO a) { return {h##name(a.x), h##name(a.y)}; }
UMA_THROUGH_FLOAT(ceil, ceilf)
UMA_THROUGH_FLOAT(floor, floorf)
UMA_THROUGH_FLOAT(rint, rintf)
UMA_THROUGH_FLOAT(trunc, truncf)
UMA_THROUGH_FLOAT(sqrt, __fsqrt_rn)
UMA_THROUGH_FLOAT(rsqrt, __frsqrt_rn)
UMA_THROUGH_FLOAT(rcp, __frcp_rn)
UMA_THROUGH_FLOAT(sin, __nv_sinf)
UMA_THROUGH_FLOAT(cos, __nv_cosf)
UMA_THROUGH_FLOAT(tanh, tanhf)
UMA_THROUGH_FLOAT(tanh_approx, __tanhf)
UMA_THROUGH_FLOAT(exp, __nv_expf)
UMA_THROUGH_FLOAT(exp2, exp2f)
UMA_THROUGH_FLOAT(exp10, __nv_exp10f)
UMA_THROUGH_FLOAT(log, __nv_logf)
UMA_THROUGH_FLOAT(log2, __nv_log2f)
UMA_THROUGH_FLOAT(log10, __nv_log10f)
#undef UMA_THROUGH_FLOAT

#pragma clang attribute pop
