// The device memory of one program: its variables, and the heap of malloc.
#pragma once

#include "base/range_allocator.h"
#include "ptx/link/program.h"

namespace uma::ptx {

class ProgramMemory {
 public:
  // If it `keeps_apart` what it gives, an overrun of one thing never lands in the next.
  ProgramMemory(Storage& storage, bool keeps_apart)
      : storage_(storage), keeps_apart_(keeps_apart) {}
  ProgramMemory(const ProgramMemory&) = delete;
  ProgramMemory& operator=(const ProgramMemory&) = delete;
  ~ProgramMemory();

  // Zeroed. Small variables share an allocation.
  std::byte* place(const Variable& variable);

  // 0 if the heap is full.
  uint64_t allocate(uint64_t bytes);
  bool free(uint64_t address);

  size_t heap_bytes = 8 << 20;

 private:
  std::byte* take(size_t bytes, const std::string& name);

  Storage& storage_;
  const bool keeps_apart_;
  std::vector<std::byte*> taken_;
  uint64_t next_ = 0;  // in the allocation that small variables share
  uint64_t end_ = 0;
  uint64_t heap_ = 0;
  std::optional<RangeAllocator> heap_ranges_;
  std::unordered_map<uint64_t, uint64_t> heap_blocks_;  // their sizes
};

}  // namespace uma::ptx
