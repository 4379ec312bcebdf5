// The local memory of a warp's threads. Addresses are offsets, so it can move as it grows.
#pragma once

#include <span>
#include <vector>

#include "ptx/code/lanes.h"

namespace uma::ptx {

class Stack {
 public:
  // For each thread. Beyond kMaxStackBytes, it throws a fault of that lane.
  void reserve(uint64_t bytes, unsigned lane) {
    if (bytes > stride_) grow(bytes, lane);
  }
  uint32_t bytes() const { return stride_; }
  std::span<const RegisterLine> all() const { return lines_; }
  std::byte* of(unsigned lane) {
    return reinterpret_cast<std::byte*>(lines_.data()) + size_t{lane} * stride_;
  }

 private:
  void grow(uint64_t bytes, unsigned lane);

  std::vector<RegisterLine> lines_;
  uint32_t stride_ = 0;
};

}  // namespace uma::ptx
