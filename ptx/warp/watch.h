// A sample of what a polling warp has read, so that it need not run again until that changes.
#pragma once

#include <cstring>

#include "ptx/code/lanes.h"

namespace uma::ptx {

class Watch {
 public:
  // `seen` is what the warp got from the `bytes` at `place`.
  void add(const std::byte* place, const std::byte* seen, size_t bytes) {
    if (count_ >= samples_.size()) return give_up();
    // An aligned word never crosses a page. Of a longer access, the end is written last.
    const size_t kept = std::min(bytes, sizeof(uint64_t));
    const auto address = reinterpret_cast<uintptr_t>(place + bytes - kept);
    const size_t shift = 8 * (address % sizeof(uint64_t));
    Sample& sample = samples_[count_++];
    std::memcpy(&sample.value, seen + bytes - kept, sizeof sample.value);
    sample = {reinterpret_cast<const uint64_t*>(address - shift / 8),
              ~uint64_t{0} >> (64 - 8 * kept) << shift, sample.value << shift};
  }
  // The warp depends on something else as well.
  void give_up() { count_ = samples_.size() + 1; }
  void clear() { count_ = 0; }

  bool is_unchanged() const {
    return count_ != 0 && count_ <= samples_.size() &&
           std::all_of(samples_.begin(), samples_.begin() + count_, [](const Sample& sample) {
             return ((__atomic_load_n(sample.word, __ATOMIC_RELAXED) ^ sample.value) &
                     sample.mask) == 0;
           });
  }

 private:
  struct Sample {
    const uint64_t* word;
    uint64_t mask;
    uint64_t value;
  };

  uint32_t count_ = 0;
  std::array<Sample, 12> samples_;
};

}  // namespace uma::ptx
