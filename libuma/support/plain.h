// memmove and memset as they are without libuma, for code that has already resolved its pointers.
#pragma once

#include <atomic>
#include <cstddef>

namespace uma::lib {

using MoveFunction = void* (*)(void*, const void*, size_t);
using FillFunction = void* (*)(void*, int, size_t);

// Usable at any time: simple loops stand in until libuma's constructor has found libc's.
extern std::atomic<MoveFunction> next_memmove;
extern std::atomic<FillFunction> next_memset;

inline void* plain_move(void* destination, const void* source, size_t bytes) {
  return next_memmove.load(std::memory_order_relaxed)(destination, source, bytes);
}

inline void* plain_fill(void* destination, int value, size_t bytes) {
  return next_memset.load(std::memory_order_relaxed)(destination, value, bytes);
}

}  // namespace uma::lib
