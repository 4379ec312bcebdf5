// Scratch memory, and copies that fail with errno.
#include "libuma/src/wrap/staging.h"

#include <sys/mman.h>

#include <cstring>

#include "libuma/src/inspect/inspect.h"
#include "libuma/src/trap/reach.h"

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

bool copy_or_fault(void* destination, const void* source, size_t bytes) {
  const int saved_errno = errno;
  const bool copied =
      bytes == 0 || (!in_forked_child() && move(destination, source, bytes) == UMA_OK);
  errno = copied ? saved_errno : EFAULT;
  return copied;
}

size_t bytes_to_stage(const void* buffer, size_t bytes, bool writing) {
  if (!touches_window(buffer, bytes)) return 0;
  const int saved_errno = errno;
  const Survey found = survey(buffer, bytes, writing);
  errno = saved_errno;
  return found.remote || found.paged ? found.usable_bytes : 0;
}

size_t text_length(const char* text, size_t limit) {
  std::array<char, 1024> piece;
  static_assert(kPageBytes % piece.size() == 0);
  const inspect::Flagged reads_ahead(check::kVague);
  size_t length = 0;
  while (length < limit) {
    const size_t to_boundary =
        piece.size() - VirtualAddress::of(text + length).value % piece.size();
    const size_t bytes = std::min(to_boundary, limit - length);
    if (!copy_or_fault(piece.data(), text + length, bytes)) break;
    const size_t found = strnlen(piece.data(), bytes);
    length += found;
    if (found < bytes) break;
  }
  return length;
}

}  // namespace uma::lib
