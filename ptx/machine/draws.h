// A sequence of choices that a seed fixes.
#pragma once

#include <span>
#include <utility>

#include "base/split_mix.h"

namespace uma::ptx {

class Draws {
 public:
  // Each `purpose` gives another sequence.
  Draws(uint64_t seed, uint64_t purpose) : state_(split_mix(split_mix(seed) + purpose)) {}

  uint64_t below(uint64_t bound) { return split_mix(state_++) % bound; }
  // std::shuffle differs between standard libraries.
  template <class T>
  void shuffle(std::span<T> items) {
    for (size_t count = items.size(); count > 1; --count)
      std::swap(items[count - 1], items[below(count)]);
  }

 private:
  uint64_t state_;
};

}  // namespace uma::ptx
