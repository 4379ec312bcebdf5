// atomicAdd and its kin. They are relaxed, and atomic for the GPU, the block or the system.
#pragma once

// Clang's own built-ins are sequentially consistent or lose the scope, so these are assembly.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define UMA_CUDA_ATOMIC(name, T, kind, instruction) \
  UMA_CUDA_DEVICE T name(T* address, T value) {     \
    T old;                                          \
    asm volatile(instruction " %0, [%1], %2;"       \
                 : "=" kind(old)                    \
                 : "l"(address), kind(value)        \
                 : "memory");                       \
    return old;                                     \
  }
#define UMA_CUDA_COMPARE_AND_SWAP(name, T, kind, instruction) \
  UMA_CUDA_DEVICE T name(T* address, T expected, T value) {   \
    T old;                                                    \
    asm volatile(instruction " %0, [%1], %2, %3;"             \
                 : "=" kind(old)                              \
                 : "l"(address), kind(expected), kind(value)  \
                 : "memory");                                 \
    return old;                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define UMA_CUDA_INTEGER_ATOMICS(suffix, atom, T, kind, sign, bits)   \
  UMA_CUDA_ATOMIC(atomicMin##suffix, T, kind, atom ".min." sign bits) \
  UMA_CUDA_ATOMIC(atomicMax##suffix, T, kind, atom ".max." sign bits) \
  UMA_CUDA_ATOMIC(atomicAnd##suffix, T, kind, atom ".and.b" bits)     \
  UMA_CUDA_ATOMIC(atomicOr##suffix, T, kind, atom ".or.b" bits)       \
  UMA_CUDA_ATOMIC(atomicXor##suffix, T, kind, atom ".xor.b" bits)
#define UMA_CUDA_WORD_ATOMICS(suffix, atom, T, kind, sign, bits)      \
  UMA_CUDA_INTEGER_ATOMICS(suffix, atom, T, kind, sign, bits)         \
  UMA_CUDA_ATOMIC(atomicAdd##suffix, T, kind, atom ".add." sign bits) \
  UMA_CUDA_ATOMIC(atomicExch##suffix, T, kind, atom ".exch.b" bits)   \
  UMA_CUDA_COMPARE_AND_SWAP(atomicCAS##suffix, T, kind, atom ".cas.b" bits)

#define UMA_CUDA_ATOMICS(suffix, atom)                                                         \
  UMA_CUDA_WORD_ATOMICS(suffix, atom, int, "r", "s", "32")                                     \
  UMA_CUDA_WORD_ATOMICS(suffix, atom, unsigned, "r", "u", "32")                                \
  UMA_CUDA_WORD_ATOMICS(suffix, atom, unsigned long long, "l", "u", "64")                      \
  UMA_CUDA_INTEGER_ATOMICS(suffix, atom, long long, "l", "s", "64")                            \
  UMA_CUDA_ATOMIC(atomicAdd##suffix, float, "f", atom ".add.f32")                              \
  UMA_CUDA_ATOMIC(atomicAdd##suffix, double, "d", atom ".add.f64")                             \
  UMA_CUDA_ATOMIC(atomicExch##suffix, float, "f", atom ".exch.b32")                            \
  UMA_CUDA_ATOMIC(atomicInc##suffix, unsigned, "r", atom ".inc.u32")                           \
  UMA_CUDA_ATOMIC(atomicDec##suffix, unsigned, "r", atom ".dec.u32")                           \
  UMA_CUDA_COMPARE_AND_SWAP(atomicCAS##suffix, unsigned short, "h", atom ".cas.b16")           \
  UMA_CUDA_DEVICE int atomicSub##suffix(int* address, int value) {                             \
    return atomicAdd##suffix(address, int(0U - value));                                        \
  }                                                                                            \
  UMA_CUDA_DEVICE unsigned atomicSub##suffix(unsigned* address, unsigned value) {              \
    return atomicAdd##suffix(address, 0U - value);                                             \
  }                                                                                            \
  UMA_CUDA_DEVICE float2 atomicAdd##suffix(float2* address, float2 value) {                    \
    return {atomicAdd##suffix(&address->x, value.x), atomicAdd##suffix(&address->y, value.y)}; \
  }                                                                                            \
  UMA_CUDA_DEVICE float4 atomicAdd##suffix(float4* address, float4 value) {                    \
    return {atomicAdd##suffix(&address->x, value.x), atomicAdd##suffix(&address->y, value.y),  \
            atomicAdd##suffix(&address->z, value.z), atomicAdd##suffix(&address->w, value.w)}; \
  }                                                                                            \
  template <class Wide, class = __uma::IfWide<Wide>>                                           \
  UMA_CUDA_DEVICE Wide atomicExch##suffix(Wide* address, Wide value) {                         \
    unsigned __int128 old;                                                                     \
    asm volatile(atom ".exch.b128 %0, [%1], %2;"                                               \
                 : "=q"(old)                                                                   \
                 : "l"(address), "q"(__uma::bits_of(value))                                    \
                 : "memory");                                                                  \
    return __builtin_bit_cast(Wide, old);                                                      \
  }                                                                                            \
  template <class Wide, class = __uma::IfWide<Wide>>                                           \
  UMA_CUDA_DEVICE Wide atomicCAS##suffix(Wide* address, Wide expected, Wide value) {           \
    unsigned __int128 old;                                                                     \
    asm volatile(atom ".cas.b128 %0, [%1], %2, %3;"                                            \
                 : "=q"(old)                                                                   \
                 : "l"(address), "q"(__uma::bits_of(expected)), "q"(__uma::bits_of(value))     \
                 : "memory");                                                                  \
    return __builtin_bit_cast(Wide, old);                                                      \
  }

namespace __uma {

template <class Wide>
using IfWide = typename std::enable_if<sizeof(Wide) == 16 && alignof(Wide) >= 16>::type;

template <class Wide>
UMA_CUDA_DEVICE unsigned __int128 bits_of(const Wide& value) {
  return __builtin_bit_cast(unsigned __int128, value);
}

}  // namespace __uma

UMA_CUDA_ATOMICS(, "atom")
UMA_CUDA_ATOMICS(_block, "atom.cta")
UMA_CUDA_ATOMICS(_system, "atom.sys")
#undef UMA_CUDA_ATOMICS
#undef UMA_CUDA_WORD_ATOMICS
#undef UMA_CUDA_INTEGER_ATOMICS
#undef UMA_CUDA_COMPARE_AND_SWAP
#undef UMA_CUDA_ATOMIC
