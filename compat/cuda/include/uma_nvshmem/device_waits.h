// NVSHMEM's waits and tests in kernels. Every look at a word is an acquire at .sys scope.
#pragma once

#include <uma_nvshmem/device_access.h>

namespace uma_nvshmem {

UMA_NVSHMEM_INLINE bool compares(Call call, uint64_t seen, int compare, uint64_t value) {
  const uint64_t left = order_of(call, seen);
  const uint64_t right = order_of(call, value);
  switch (compare) {
    case NVSHMEM_CMP_EQ:
      return left == right;
    case NVSHMEM_CMP_NE:
      return left != right;
    case NVSHMEM_CMP_LT:
      return left < right;
    case NVSHMEM_CMP_LE:
      return left <= right;
    case NVSHMEM_CMP_GT:
      return left > right;
    case NVSHMEM_CMP_GE:
      return left >= right;
    default:
      complain(call.name, Complaint::kComparison, compare);
  }
}

UMA_NVSHMEM_INLINE uint64_t read(Call call, const void* word) {
  return load_acquire(word, call.width());
}

UMA_NVSHMEM_INLINE uint64_t await(Call call, const void* word, int compare, uint64_t value) {
  for (;;) {
    const uint64_t seen = read(call, word);
    if (compares(call, seen, compare, value)) return seen;
  }
}

// Repeated calls must in the end give each index that compares true. So once one is known, the
// search starts again from a random place. A wait that finds none never reads the clock.
UMA_NVSHMEM_INLINE size_t any_index(Call call, size_t known, const void* words, size_t count,
                                    const int* excluded, int compare, uint64_t value,
                                    const void* values) {
  const unsigned width = call.width();
  const size_t start = (static_cast<uint64_t>(clock64()) * 0x9e3779b97f4a7c15 >> 32) % count;
  for (size_t i = start; i > known && i < count; ++i) {
    if (excluded != nullptr && excluded[i] != 0) continue;
    if (values != nullptr) value = load_weak(static_cast<const char*>(values) + i * width, width);
    if (compares(call, read(call, static_cast<const char*>(words) + i * width), compare, value))
      return i;
  }
  return known;
}

UMA_NVSHMEM_INLINE size_t scan(Call call, bool waits, int quorum, const void* words, size_t count,
                               size_t* indices, const int* excluded, int compare, uint64_t value,
                               const void* values) {
  const unsigned width = call.width();
  for (;;) {
    size_t found = 0;
    bool is_empty = true;
    for (size_t i = 0; i < count; ++i) {
      if (excluded != nullptr && excluded[i] != 0) continue;
      is_empty = false;
      const void* word = static_cast<const char*>(words) + i * width;
      if (values != nullptr) value = load_weak(static_cast<const char*>(values) + i * width, width);
      if (waits && quorum == UMA_NVSHMEM_ALL) {
        await(call, word, compare, value);
      } else if (compares(call, read(call, word), compare, value)) {
        if (quorum == UMA_NVSHMEM_ANY)
          return any_index(call, i, words, count, excluded, compare, value, values);
        if (quorum == UMA_NVSHMEM_SOME) indices[found++] = i;
      } else if (quorum == UMA_NVSHMEM_ALL) {
        return 0;
      }
    }
    if (quorum == UMA_NVSHMEM_ALL) return 1;
    if (found != 0 || is_empty || !waits) return quorum == UMA_NVSHMEM_ANY ? SIZE_MAX : found;
  }
}

UMA_NVSHMEM_INLINE size_t test_set(Call call, int quorum, const void* words, size_t count,
                                   size_t* indices, const int* excluded, int compare,
                                   uint64_t value, const void* values) {
  return scan(call, false, quorum, words, count, indices, excluded, compare, value, values);
}

UMA_NVSHMEM_INLINE size_t await_set(Call call, int quorum, const void* words, size_t count,
                                    size_t* indices, const int* excluded, int compare,
                                    uint64_t value, const void* values) {
  return scan(call, true, quorum, words, count, indices, excluded, compare, value, values);
}

}  // namespace uma_nvshmem
