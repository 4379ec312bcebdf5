// What the tests of managed memory share.
#pragma once

#include "tests/memory/ranks.h"

namespace uma::test {

inline constexpr size_t kBlock = UMA_MANAGED_BLOCK_BYTES;
inline constexpr size_t kBlockWords = kBlock / sizeof(uint64_t);

inline uma_page_info page(const void* pointer) {
  uma_page_info info{.size = sizeof info};
  check(uma_page_query(pointer, &info));
  return info;
}

inline uint64_t load(const uint64_t& word) { return static_cast<const volatile uint64_t&>(word); }
inline void store(uint64_t& word, uint64_t value) { static_cast<volatile uint64_t&>(word) = value; }

inline void write_pattern(uint64_t* words, size_t blocks, uint64_t salt = 1) {
  for (size_t i = 0; i < blocks * kBlockWords; ++i) words[i] = i + salt;
}

inline bool has_pattern(const uint64_t* words, size_t blocks, uint64_t salt = 1) {
  uint64_t wrong = 0;
  for (size_t i = 0; i < blocks * kBlockWords; ++i) wrong |= words[i] ^ (i + salt);
  return wrong == 0;
}

}  // namespace uma::test
