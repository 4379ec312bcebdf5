#include "ptx/link/variables.h"

#include "base/bytes.h"

namespace uma::ptx {
namespace {

constexpr size_t kSharedAllocationBytes = 256 * kKiB;
constexpr size_t kLeastAlignment = 16;

}  // namespace

ProgramMemory::~ProgramMemory() {
  for (std::byte* memory : taken_) storage_.release(memory);
}

std::byte* ProgramMemory::take(size_t bytes, const std::string& name) {
  taken_.reserve(taken_.size() + 1);
  return taken_.emplace_back(storage_.allocate(bytes, name));
}

std::byte* ProgramMemory::place(const Variable& variable) {
  const size_t alignment = std::max<size_t>(variable.alignment, kLeastAlignment);
  if (keeps_apart_ || variable.bytes > kSharedAllocationBytes / 4) {
    std::byte* memory =
        take(variable.bytes + (alignment > kPageBytes ? alignment : 0), std::string(variable.name));
    return reinterpret_cast<std::byte*>(round_up(reinterpret_cast<uint64_t>(memory), alignment));
  }
  if (round_up(next_, alignment) + variable.bytes >= end_) {
    next_ = reinterpret_cast<uint64_t>(take(kSharedAllocationBytes, "a module's variables"));
    end_ = next_ + kSharedAllocationBytes;
  }
  const uint64_t start = round_up(next_, alignment);
  next_ = start + std::max<uint64_t>(variable.bytes, 1);
  return reinterpret_cast<std::byte*>(start);
}

uint64_t ProgramMemory::allocate(uint64_t bytes) {
  if (bytes == 0 || bytes > heap_bytes) return 0;
  if (!heap_ranges_) {
    heap_ = reinterpret_cast<uint64_t>(take(heap_bytes, "the heap of malloc"));
    heap_ranges_.emplace(heap_bytes);
    storage_.note_heap(taken_.back(), heap_bytes);
  }
  bytes = round_up(bytes + (keeps_apart_ ? 1 : 0), kLeastAlignment);
  const std::optional<uint64_t> offset = heap_ranges_->take(bytes);
  return offset ? heap_blocks_.emplace(heap_ + *offset, bytes).first->first : 0;
}

bool ProgramMemory::free(uint64_t address) {
  const auto block = heap_blocks_.extract(address);
  if (!block.empty()) heap_ranges_->give_back(address - heap_, block.mapped());
  return !block.empty();
}

}  // namespace uma::ptx
