// Defining a wrapper, and calling the function that it wraps.
#pragma once

#include <uma/status.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <string_view>

extern "C" [[noreturn]] void __chk_fail();

namespace uma::lib {

inline constexpr auto kWrappedNames = std::to_array<const char*>({
#include "wrapped_names.inc"
});

// Does not compile unless `name` is in exports.txt.
consteval size_t wrapped_index(std::string_view name) {
  size_t index = 0;
  while (kWrappedNames.at(index) != name) ++index;
  return index;
}

// The definition after libuma's: libc's, or another interposer's. All are looked up when libuma is
// loaded, because dlsym is not safe in a signal handler; a call before that looks up its own.
void* next_definition(size_t index);

// The check that _FORTIFY_SOURCE's __*_chk functions add.
inline size_t checked(size_t bytes, size_t capacity) {
  if (bytes > capacity) __chk_fail();
  return bytes;
}

}  // namespace uma::lib

// The assembler name keeps a wrapper clear of libc's declaration, with its attributes and inlines.
// Wrappers are not noexcept: thread cancellation unwinds through them.
#define UMA_WRAPPER(result, name, ...)                    \
  UMA_API result wrap_##name(__VA_ARGS__) __asm__(#name); \
  result wrap_##name(__VA_ARGS__)

// Another exported name for a wrapper in the same file.
#define UMA_ALIAS(name, target) \
  [[gnu::alias(#target)]] UMA_API decltype(wrap_##target) wrap_##name __asm__(#name)

#define UMA_NEXT_AS(type, name) \
  reinterpret_cast<type>(::uma::lib::next_definition(::uma::lib::wrapped_index(#name)))
#define UMA_NEXT(name) UMA_NEXT_AS(decltype(&wrap_##name), name)
