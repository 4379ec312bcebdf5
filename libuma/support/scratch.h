// Memory that a signal handler can get. A large piece takes room only where it is touched.
#pragma once

#include <array>
#include <cstddef>

namespace uma::lib {

// A large one is zeroed, and page-aligned, as O_DIRECT needs.
class Scratch {
 public:
  explicit Scratch(size_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Null, with errno set, if there is no memory.
  char* data() const { return data_; }

 private:
  alignas(std::max_align_t) std::array<char, 256> small_;
  size_t bytes_;
  char* data_;
};

}  // namespace uma::lib
