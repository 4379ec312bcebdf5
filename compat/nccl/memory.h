// One reference to fabric memory.
#pragma once

#include <uma/memory.h>

#include <cstddef>
#include <memory>

#include "compat/nccl/error.h"

namespace uma::nccl {

struct FreeMemory {
  void operator()(std::byte* memory) const { uma_free(memory); }
};
using Memory = std::unique_ptr<std::byte, FreeMemory>;

inline Memory allocate(int gpu, size_t bytes) {
  void* memory = nullptr;
  check(uma_alloc(gpu, bytes, UMA_DIRECT, &memory));
  return Memory(static_cast<std::byte*>(memory));
}

inline uma_handle handle_of(const Memory& memory) {
  uma_handle handle{};
  check(uma_export(memory.get(), &handle));
  return handle;
}

// Null if the memory has been freed.
inline Memory import_memory(const uma_handle& handle) {
  void* memory = nullptr;
  const uma_status status = uma_import(&handle, 0, &memory);
  if (status != UMA_ERROR_STALE_HANDLE) check(status);
  return Memory(static_cast<std::byte*>(memory));
}

// False once the memory has been freed. It throws if its node is lost, and keeps no reference.
inline bool still_exists(const uma_handle& handle) {
  void* memory = nullptr;
  const uma_status status = uma_import(&handle, 0, &memory);
  if (status == UMA_ERROR_STALE_HANDLE) return false;
  if (status != UMA_ERROR_NO_MANAGER) check(status);
  uma_free(memory);
  return true;
}

}  // namespace uma::nccl
