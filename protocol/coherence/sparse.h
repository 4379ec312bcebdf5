// A table with an entry for each block, which takes memory only near the entries that are set.
#pragma once

#include <algorithm>
#include <vector>

#include "protocol/coherence/messages.h"

namespace uma::coherence {

// References to entries stay valid for as long as the table lives.
template <class T>
class Sparse {
 public:
  explicit Sparse(BlockIndex size) : size_(size), chunks_((size + kChunk - 1) / kChunk) {}

  T& operator[](BlockIndex index) {
    std::vector<T>& chunk = chunks_[index / kChunk];
    if (chunk.empty()) chunk.resize(std::min(kChunk, size_ - index / kChunk * kChunk));
    return chunk[index % kChunk];
  }
  const T& get(BlockIndex index) const {
    static const T unset{};
    const std::vector<T>& chunk = chunks_[index / kChunk];
    return chunk.empty() ? unset : chunk[index % kChunk];
  }

  // Calls `visit(index, entry)` for all entries that may have been set.
  template <class Visit>
  void for_each(Visit visit) {
    for (BlockIndex chunk = 0; chunk < chunks_.size(); ++chunk) {
      BlockIndex index = chunk * kChunk;
      for (T& entry : chunks_[chunk]) visit(index++, entry);
    }
  }

 private:
  static constexpr BlockIndex kChunk = 512;

  BlockIndex size_;
  std::vector<std::vector<T>> chunks_;
};

}  // namespace uma::coherence
