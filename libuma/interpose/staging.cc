// Copies that fail with errno.
#include "libuma/interpose/staging.h"

#include <cstring>

#include "libuma/port/observer.h"
#include "libuma/trap/survey.h"

namespace uma::lib {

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
  const FlaggedAccesses reads_ahead(check::kVague);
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
