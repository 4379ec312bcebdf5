// The program's global and static variables, as symmetric objects.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace uma::shmem {

struct Range {
  uintptr_t begin = 0;
  size_t bytes = 0;

  bool holds(const void* first, size_t length) const {
    const size_t offset = reinterpret_cast<uintptr_t>(first) - begin;
    return offset < bytes && length <= bytes - offset;
  }
};

// Each PE lays the executable's writable pages over an allocation. A variable has the same offset
// in all of them, wherever the executable was loaded.
class Variables {
 public:
  // Collective. Throws a Failure.
  Variables();
  ~Variables();
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;

  // Null unless the bytes are writable variables.
  std::byte* find(const void* address, size_t bytes, int pe) const {
    size_t offset = 0;
    for (const Range& pages : writable_) {
      if (pages.holds(address, bytes)) {
        offset += reinterpret_cast<uintptr_t>(address) - pages.begin;
        return static_cast<std::byte*>(copies_[pe]) + offset;
      }
      offset += pages.bytes;
    }
    return nullptr;
  }
  bool is_constant(const void* address, size_t bytes) const;
  size_t bytes() const;

 private:
  std::vector<Range> writable_;
  std::vector<Range> constant_;
  std::vector<void*> copies_;
};

}  // namespace uma::shmem
