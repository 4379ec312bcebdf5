// Which of a process's requests the memory model lets pass each other.
#pragma once

#include <algorithm>
#include <array>

#include "protocol/semantic/operation.h"

namespace uma::lib::inspect {

class Footprint {
 public:
  enum Use : uint8_t { kRead, kWrite, kAdd };

  Footprint() = default;
  // `fences`: how many the process had made before it.
  explicit Footprint(uint64_t fences) : fences_(fences) {}

  void add(FabricAddress address, uint64_t bytes, Use use) {
    const Range range{address.value, address.value + bytes, use};
    if (bytes == 0) return;
    if (count_ < ranges_.size()) {
      ranges_[count_++] = range;
    } else {
      Range& last = ranges_.back();
      last = {std::min(last.begin, range.begin), std::max(last.end, range.end), kWrite};
    }
  }
  void add(const Operation& operation) {
    const bool adds = operation.opcode == Opcode::kAtomic &&
                      AtomicOp{operation.argument} == AtomicOp::kAdd && operation.chained != 0;
    add(operation.address, operation.length,
        operation.opcode == Opcode::kLoad ? kRead : (adds ? kAdd : kWrite));
  }

  // Whether this earlier, posted write must land before `later` does.
  bool precedes(const Footprint& later) const {
    for (const Range& own : std::span(ranges_).first(count_)) {
      for (const Range& other : std::span(later.ranges_).first(later.count_)) {
        const bool overlap = own.begin < other.end && other.begin < own.end;
        const bool commute = own.use == kAdd && other.use == kAdd;
        const bool fenced = fences_ < later.fences_ && other.use != kRead && own.shares_gpu(other);
        if ((overlap && !commute) || fenced) return true;
      }
    }
    return false;
  }

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
    Use use;

    bool shares_gpu(const Range& other) const {
      return FabricAddress{begin}.port() <= FabricAddress{other.end - 1}.port() &&
             FabricAddress{other.begin}.port() <= FabricAddress{end - 1}.port();
    }
  };

  uint64_t fences_ = 0;
  std::array<Range, 2> ranges_{};  // a put and its signal
  size_t count_ = 0;
};

}  // namespace uma::lib::inspect
