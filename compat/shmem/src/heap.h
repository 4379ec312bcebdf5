// The symmetric heap. Every PE makes the same choices in its own, so a block has one offset in all.
#pragma once

#include <uma/collective.h>

#include <unordered_map>

#include "base/range_allocator.h"
#include "compat/shmem/src/call.h"
#include "compat/shmem/src/variables.h"

namespace uma::shmem {

class Heap {
 public:
  explicit Heap(uma_team world) : world_(world) {}
  ~Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Collective, and puts the heap on this thread's GPU. It has `extra` bytes more than the user
  // asks for. Throws a Failure.
  void open(size_t extra = 0);

  // Null unless the bytes are in this PE's heap.
  std::byte* find(const void* address, size_t bytes, int pe) const {
    return own_.holds(address, bytes) ? starts_[pe] + offset_of(address) : nullptr;
  }
  Range range() const { return own_; }
  size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - own_.begin;
  }

  // These do not communicate. They give null if there is no room.
  void* take(const Call& call, size_t bytes, size_t alignment, bool zeroed);
  void* resize(const Call& call, void* block, size_t bytes);
  void give_back(const Call& call, void* block);

 private:
  struct Block {
    size_t size;  // with the gap that follows it
    size_t gap;
  };
  using Blocks = std::unordered_map<size_t, Block>;

  Blocks::iterator find_block(const Call& call, const void* block);
  std::byte* enter(size_t offset, Block block);
  void* refuse(const Call& call, size_t bytes);

  uma_team world_;
  std::vector<void*> allocations_;
  std::vector<std::byte*> starts_;
  Range own_;
  RangeAllocator free_{1};
  Blocks blocks_;  // by offset
  size_t room_for_gaps_ = 0;
  size_t untouched_from_ = 0;  // no block has been there, so it is zero and takes no memory
  bool has_refused_ = false;
};

}  // namespace uma::shmem
