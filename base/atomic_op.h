// The atomic operations that memory offers, to instructions and packets alike.
#pragma once

#include <cstddef>
#include <cstdint>

namespace uma {

// Widths are 1, 2, 4 and 8 bytes; kCompareSwap also has 16, and kFloatAdd only 4 and 8.
enum class AtomicOp : uint8_t {
  kAdd,
  kAnd,
  kOr,
  kXor,
  kMinSigned,
  kMaxSigned,
  kMinUnsigned,
  kMaxUnsigned,
  kSwap,
  kCompareSwap,
  kFloatAdd,
};
inline constexpr size_t kMaxAtomicBytes = 16;
inline constexpr size_t kMaxMaskedBytes = 64;

}  // namespace uma
