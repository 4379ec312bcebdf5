// Compares two cache lines byte by byte.
#pragma once

#include <emmintrin.h>

#include <cstddef>
#include <cstdint>

namespace uma::arch {

// Bit i is set if byte i of the 64 differs.
inline uint64_t differing_bytes(const std::byte* left, const std::byte* right) {
  uint64_t equal = 0;
#pragma GCC unroll 4
  for (size_t at = 0; at < 64; at += 16) {
    const __m128i same =
        _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(left + at)),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(right + at)));
    equal |= static_cast<uint64_t>(_mm_movemask_epi8(same)) << at;
  }
  return ~equal;
}

}  // namespace uma::arch
