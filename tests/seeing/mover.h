// What each rank of `mover move` does to a buffer on the next GPU.
#pragma once

#include <cstddef>

namespace uma::test {

inline constexpr size_t kBufferBytes = size_t{4} << 20;
inline constexpr size_t kStores = 40;
inline constexpr size_t kLoads = 100;
inline constexpr size_t kAtomics = 7;
inline constexpr size_t kGetBytes = 150'001;
inline constexpr size_t kPostedBytes = 70'003;
inline constexpr size_t kFillBytes = 5'000;
constexpr size_t put_bytes(size_t gpu) { return 100'003 + 10'007 * gpu; }

constexpr size_t bytes_out(size_t gpu) {
  return 8 * (kStores + kAtomics) + put_bytes(gpu) + kPostedBytes + kFillBytes;
}
inline constexpr size_t kBytesBack = 8 * kLoads + kGetBytes;

// Of `mover trap`.
inline constexpr size_t kSlowLoads = 250;
// Of `mover notes`.
inline constexpr size_t kNotes = 32;

}  // namespace uma::test
