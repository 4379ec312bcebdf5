#include "base/words.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/arch/cpu.h"
#include "base/bytes.h"

namespace uma {
namespace {

using Vector = arch::WidestWord;
static_assert(sizeof(Vector) == 16);

// One access on each side: volatile keeps the compiler from splitting it or calling memcpy.
template <class Word>
void copy_word(std::byte* to, const std::byte* from) {
  using Loose [[gnu::aligned(1), gnu::may_alias]] = Word;
  *reinterpret_cast<volatile Loose*>(to) = *reinterpret_cast<const volatile Loose*>(from);
}

// Copies the widest word that `alignment` (an address) and `bytes` allow, and returns its size.
size_t copy_widest(std::byte* to, const std::byte* from, uintptr_t alignment, size_t bytes) {
  const size_t width =
      std::min(size_t{1} << std::countr_zero(alignment | 16), std::bit_floor(bytes));
  switch (width) {
    case 16:
      copy_word<Vector>(to, from);
      break;
    case 8:
      copy_word<uint64_t>(to, from);
      break;
    case 4:
      copy_word<uint32_t>(to, from);
      break;
    case 2:
      copy_word<uint16_t>(to, from);
      break;
    default:
      copy_word<uint8_t>(to, from);
  }
  return width;
}

void copy_upward(void* destination, const void* source, size_t bytes, const void* aligned_side) {
  auto* to = static_cast<std::byte*>(destination);
  const auto* from = static_cast<const std::byte*>(source);
  // One access, as the instruction that this stands in for was, even if it is not aligned.
  if (bytes != 0 && bytes <= 16 && (bytes & (bytes - 1)) == 0) {
    copy_widest(to, from, 0, bytes);
    return;
  }
  const auto address = reinterpret_cast<uintptr_t>(aligned_side);
  size_t done = 0;
  while (done < bytes) {
    if ((address + done) % 16 == 0) {
      for (; bytes - done >= 64; done += 64) {
        copy_word<Vector>(to + done, from + done);
        copy_word<Vector>(to + done + 16, from + done + 16);
        copy_word<Vector>(to + done + 32, from + done + 32);
        copy_word<Vector>(to + done + 48, from + done + 48);
      }
      if (done == bytes) return;
    }
    done += copy_widest(to + done, from + done, address + done, bytes - done);
  }
}

}  // namespace

void read_words(void* to, const void* shared, size_t bytes) {
  copy_upward(to, shared, bytes, shared);
  arch::keep_order();
}

void write_words(void* shared, const void* from, size_t bytes) {
  arch::keep_order();
  copy_upward(shared, from, bytes, shared);
}

void write_masked_words(void* shared, const void* from, uint64_t mask) {
  while (mask != 0) {
    const int first = std::countr_zero(mask);
    write_words(static_cast<std::byte*>(shared) + first,
                static_cast<const std::byte*>(from) + first, std::countr_one(mask >> first));
    mask &= mask + (uint64_t{1} << first);  // the carry clears the lowest run of ones
  }
}

void move_words(void* to, const void* from, size_t bytes) {
  arch::keep_order();
  const auto target = reinterpret_cast<uintptr_t>(to);
  if (target - reinterpret_cast<uintptr_t>(from) >= bytes) {
    copy_upward(to, from, bytes, to);
    return;
  }
  // The destination starts inside the source, so work down from the end.
  while (bytes > 0) {
    const size_t width =
        std::min(size_t{1} << std::countr_zero((target + bytes) | 16), std::bit_floor(bytes));
    bytes -= width;
    copy_widest(static_cast<std::byte*>(to) + bytes, static_cast<const std::byte*>(from) + bytes, 0,
                width);
  }
}

}  // namespace uma
