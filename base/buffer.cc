#include "base/buffer.h"

#include <array>
#include <bit>
#include <memory>
#include <new>
#include <vector>

namespace uma {
namespace {

// Each class holds a power of two plus headroom, so a round payload with its headers fits.
constexpr size_t kHeadroomBytes = 192;
constexpr size_t kSizeClasses = 31;
constexpr size_t kMaxPooledBytesPerClass = 16 * kMiB;

struct Pool {
  ~Pool() {
    for (const auto& blocks : free) {
      for (void* block : blocks) operator delete(block);
    }
  }
  std::array<std::vector<void*>, kSizeClasses> free;
};

// On the heap, since libuma links this file and must fit the 1.6 KiB of thread-local storage that
// glibc leaves for dlopen.
Pool& this_threads_pool() {
  thread_local const auto pool = std::make_unique<Pool>();
  return *pool;
}

}  // namespace

Buffer Buffer::with_capacity(size_t capacity) {
  const size_t payload = capacity > kHeadroomBytes + 64 ? capacity - kHeadroomBytes : 64;
  const auto size_class = static_cast<uint32_t>(std::bit_width(payload - 1));
  UMA_ASSERT(size_class < kSizeClasses);
  const auto rounded = static_cast<uint32_t>((size_t{1} << size_class) + kHeadroomBytes);

  auto& free = this_threads_pool().free[size_class];
  void* memory = nullptr;
  if (free.empty()) {
    memory = operator new(sizeof(Block) + rounded);
  } else {
    memory = free.back();
    free.pop_back();
  }
  Buffer buffer;
  buffer.block_ = new (memory) Block{1, 0, rounded, size_class};
  return buffer;
}

Buffer Buffer::copy_of(Bytes bytes) {
  Buffer buffer = with_capacity(bytes.size());
  buffer.append(bytes);
  return buffer;
}

void Buffer::recycle(Block* block) {
  auto& free = this_threads_pool().free[block->size_class];
  if ((free.size() + 1) * block->capacity > kMaxPooledBytesPerClass) {
    operator delete(block);
  } else {
    free.push_back(block);
  }
}

}  // namespace uma
