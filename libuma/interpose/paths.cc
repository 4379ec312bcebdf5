// Opening a file whose name is in fabric memory.
#include <fcntl.h>

#include <climits>
#include <cstdarg>
#include <cstdio>

#include "libuma/interpose/staging.h"
#include "libuma/support/next.h"

namespace uma::lib {
namespace {

// Returns `failed`, with errno set, if the name cannot be read. The kernel refuses one that is too
// long.
template <typename Result, typename Ticket>
Result with_path(const char* path, Result failed, Ticket call) {
  if (!touches_window(path, 1)) return call(path);
  const size_t bytes = text_length(path, PATH_MAX - 1) + 1;
  const CallScratch copy(bytes);
  if (copy.data() == nullptr || !copy_or_fault(copy.data(), path, bytes)) return failed;
  return call(copy.data());
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

}  // namespace

UMA_WRAPPER(int, open, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return with_path(path, -1, [&](const char* name) { return UMA_NEXT(open)(name, flags, mode); });
}
UMA_ALIAS(open64, open);

UMA_WRAPPER(int, openat, int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return with_path(path, -1,
                   [&](const char* name) { return UMA_NEXT(openat)(folder, name, flags, mode); });
}
UMA_ALIAS(openat64, openat);

UMA_WRAPPER(int, __open_2, const char* path, int flags) {
  return with_path(path, -1, [&](const char* name) { return UMA_NEXT(__open_2)(name, flags); });
}
UMA_ALIAS(__open64_2, __open_2);

UMA_WRAPPER(int, __openat_2, int folder, const char* path, int flags) {
  return with_path(path, -1,
                   [&](const char* name) { return UMA_NEXT(__openat_2)(folder, name, flags); });
}
UMA_ALIAS(__openat64_2, __openat_2);

UMA_WRAPPER(FILE*, fopen, const char* path, const char* mode) {
  return with_path<FILE*>(path, nullptr,
                          [&](const char* name) { return UMA_NEXT(fopen)(name, mode); });
}
UMA_ALIAS(fopen64, fopen);

}  // namespace uma::lib
