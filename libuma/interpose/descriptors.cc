// The calls that close or replace a descriptor, which must leave libuma's alone.
#include <linux/close_range.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libuma/support/kept_fd.h"
#include "libuma/support/next.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

// A child that was forked without handlers still has its parent's, and is welcome to close them.
bool are_defended() { return !in_forked_child() || owns_kept_descriptors(); }

// The child of a vfork cannot move one, since the number is noted in memory that its parent shares.
template <class Duplicate>
int replace(int from, int to, Duplicate duplicate) {
  if (from == to || !is_kept(to) || !owns_kept_descriptors()) return duplicate();
  if (!vacate(to)) return -1;
  const int result = duplicate();
  const Fd left_behind(result < 0 ? to : -1);
  return result;
}

}  // namespace

// It reports success, for a program that closes what /proc/self/fd lists.
UMA_WRAPPER(int, close, int fd) { return is_kept(fd) && are_defended() ? 0 : UMA_NEXT(close)(fd); }

UMA_WRAPPER(int, close_range, unsigned first, unsigned last, int flags) {
  if ((flags & CLOSE_RANGE_CLOEXEC) != 0 || first > last || !are_defended())
    return close_range_directly(first, last, flags);
  for (;;) {
    const int found = next_kept(first);
    const auto kept = static_cast<unsigned>(found);
    if (found < 0 || kept > last) return close_range_directly(first, last, flags);
    if (kept > first && close_range_directly(first, kept - 1, flags) != 0) return -1;
    if (kept == last) return 0;
    first = kept + 1;
  }
}

// libc's needs no close_range in the kernel, so it does what is above libuma's.
UMA_WRAPPER(void, closefrom, int lowest) {
  int first = std::max(lowest, 0);
  for (int kept = 0; are_defended() && (kept = next_kept(first)) >= 0; first = kept + 1) {
    if (kept == first || close_range_directly(first, kept - 1, 0) == 0) continue;
    for (; first < kept; ++first) UMA_NEXT(close)(first);
  }
  UMA_NEXT(closefrom)(first);
}

UMA_WRAPPER(int, dup2, int from, int to) {
  return replace(from, to, [&] { return UMA_NEXT(dup2)(from, to); });
}

UMA_WRAPPER(int, dup3, int from, int to, int flags) {
  return replace(from, to, [&] { return UMA_NEXT(dup3)(from, to, flags); });
}

}  // namespace uma::lib
