// Random bytes, from a source that is passed in so that a simulation can seed it.
#pragma once

#include "base/bytes.h"

namespace uma {

class Random {
 public:
  virtual ~Random() = default;
  virtual void fill(MutableBytes bytes) = 0;

  // For identifiers, whose 0 means "none".
  template <Plain T>
  T nonzero() {
    T value{};
    while (value == T{}) fill(writable_bytes_of(value));
    return value;
  }
};

// The kernel's secure generator. Any thread may use it.
Random& system_random();

}  // namespace uma
