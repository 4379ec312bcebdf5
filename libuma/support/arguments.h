// What the C calls share: checks of their arguments.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "libuma/support/error.h"

namespace uma::lib {

template <class T>
void require_pointer(T* pointer, const char* name) {
  if (pointer == nullptr) throw Failure(UMA_ERROR_INVALID_ARGUMENT, std::string(name) + " is null");
}

// Writes as much of a struct that may grow as the caller's version has room for.
template <class Info>
uma_status give(Info* place, Info info) {
  require_pointer(place, "info");
  info.size = place->size;
  if (info.size <= sizeof info.size) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "set info.size to sizeof the struct first");
  }
  std::memcpy(place, &info, std::min(info.size, sizeof info));
  return UMA_OK;
}

// A C caller can pass any number as an enum, which C++ may not read as one. Too large gives 255.
template <class Enum>
uint8_t number_of(const Enum& value) {
  return static_cast<uint8_t>(std::min(std::bit_cast<uint32_t>(value), 255U));
}

inline uma_status check_aligned(const void* word, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(word) % bytes == 0) return UMA_OK;
  return fail(UMA_ERROR_MISALIGNED, "%p is not aligned to %zu", word, bytes);
}

}  // namespace uma::lib
