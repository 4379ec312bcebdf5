// printf writes a long "%s", or a long run of its format, straight from the caller's memory. If
// either is in the window, the text is formatted in memory first, where plain traps serve it.
#include <printf.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>

#include "libuma/support/next.h"
#include "libuma/window/window.h"

extern "C" int __vasprintf_chk(char** text, int fortify, const char* format, va_list arguments);

namespace uma::lib {
namespace {

// Calls with more arguments than this take the safe way without being looked at.
constexpr size_t kMaxScannedArguments = 64;

// Steps over one argument. True if it is a string in the window, or its type is unknown.
bool may_be_window_text(int type, va_list arguments) {
  if ((type & PA_FLAG_PTR) != 0) type = PA_POINTER;
  switch (type & ~PA_FLAG_MASK) {
    case PA_STRING:
      return touches_window(va_arg(arguments, const char*), 1);
    case PA_INT:
    case PA_CHAR:
    case PA_WCHAR:
    case PA_WSTRING:
    case PA_POINTER:
      va_arg(arguments, long);  // each of these fills one 8-byte slot
      return false;
    case PA_DOUBLE:
      if ((type & PA_FLAG_LONG_DOUBLE) != 0) {
        va_arg(arguments, long double);
        return false;
      }
      va_arg(arguments, double);
      return false;
    default:
      return true;
  }
}

bool reads_window(const char* format, va_list arguments) {
  if (window_end.load(std::memory_order_relaxed) == 0 || format == nullptr) return false;
  if (touches_window(format, 1)) return true;
  std::array<int, kMaxScannedArguments> types{};
  const size_t count = parse_printf_format(format, types.size(), types.data());
  if (count > types.size()) return true;
  va_list rest;
  va_copy(rest, arguments);
  bool found = false;
  for (const int type : std::span(types.data(), count)) {
    found = found || may_be_window_text(type, rest);
  }
  va_end(rest);
  return found;
}

// `emit` returns whether it wrote all of the text.
template <typename Emit>
int print_from_memory(int fortify, const char* format, va_list arguments, Emit emit) {
  char* text = nullptr;
  const int length = __vasprintf_chk(&text, fortify, format, arguments);
  if (length < 0) return -1;
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return emit(text, static_cast<size_t>(length)) ? length : -1;
}

int print_to_stream(FILE* stream, int fortify, const char* format, va_list arguments) {
  return print_from_memory(fortify, format, arguments, [&](const char* text, size_t bytes) {
    return std::fwrite(text, 1, bytes, stream) == bytes;
  });
}

int print_to_descriptor(int fd, int fortify, const char* format, va_list arguments) {
  return print_from_memory(fortify, format, arguments, [&](const char* text, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
      const ssize_t written = write(fd, text + done, bytes - done);
      if (written < 0) return false;
      done += static_cast<size_t>(written);
    }
    return true;
  });
}

}  // namespace

UMA_WRAPPER(int, vfprintf, FILE* stream, const char* format, va_list arguments) {
  if (reads_window(format, arguments)) return print_to_stream(stream, 0, format, arguments);
  return UMA_NEXT(vfprintf)(stream, format, arguments);
}

UMA_WRAPPER(int, __vfprintf_chk, FILE* stream, int fortify, const char* format, va_list arguments) {
  if (reads_window(format, arguments)) return print_to_stream(stream, fortify, format, arguments);
  return UMA_NEXT(__vfprintf_chk)(stream, fortify, format, arguments);
}

UMA_WRAPPER(int, vdprintf, int fd, const char* format, va_list arguments) {
  if (reads_window(format, arguments)) return print_to_descriptor(fd, 0, format, arguments);
  return UMA_NEXT(vdprintf)(fd, format, arguments);
}

UMA_WRAPPER(int, __vdprintf_chk, int fd, int fortify, const char* format, va_list arguments) {
  if (reads_window(format, arguments)) return print_to_descriptor(fd, fortify, format, arguments);
  return UMA_NEXT(__vdprintf_chk)(fd, fortify, format, arguments);
}

UMA_WRAPPER(int, vprintf, const char* format, va_list arguments) {
  return wrap_vfprintf(stdout, format, arguments);
}

UMA_WRAPPER(int, __vprintf_chk, int fortify, const char* format, va_list arguments) {
  return wrap___vfprintf_chk(stdout, fortify, format, arguments);
}

// The body of a variadic wrapper: calls `function` with the arguments after `format` as a list.
#define UMA_WITH_LIST(function, ...)                           \
  va_list arguments;                                           \
  va_start(arguments, format);                                 \
  const int result = function(__VA_ARGS__, format, arguments); \
  va_end(arguments);                                           \
  return result

UMA_WRAPPER(int, printf, const char* format, ...) { UMA_WITH_LIST(wrap_vfprintf, stdout); }

UMA_WRAPPER(int, fprintf, FILE* stream, const char* format, ...) {
  UMA_WITH_LIST(wrap_vfprintf, stream);
}

UMA_WRAPPER(int, dprintf, int fd, const char* format, ...) { UMA_WITH_LIST(wrap_vdprintf, fd); }

UMA_WRAPPER(int, __printf_chk, int fortify, const char* format, ...) {
  UMA_WITH_LIST(wrap___vfprintf_chk, stdout, fortify);
}

UMA_WRAPPER(int, __fprintf_chk, FILE* stream, int fortify, const char* format, ...) {
  UMA_WITH_LIST(wrap___vfprintf_chk, stream, fortify);
}

UMA_WRAPPER(int, __dprintf_chk, int fd, int fortify, const char* format, ...) {
  UMA_WITH_LIST(wrap___vdprintf_chk, fd, fortify);
}

}  // namespace uma::lib
