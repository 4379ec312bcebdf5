#include "libuma/support/scratch.h"

#include <sys/mman.h>

namespace uma::lib {

Scratch::Scratch(size_t bytes) : bytes_(bytes) {
  data_ = small_.data();
  if (bytes <= small_.size()) return;
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  data_ = mapped != MAP_FAILED ? static_cast<char*>(mapped) : nullptr;
}

Scratch::~Scratch() {
  if (data_ != nullptr && data_ != small_.data()) munmap(data_, bytes_);
}

}  // namespace uma::lib
