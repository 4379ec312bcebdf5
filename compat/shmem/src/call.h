// What every routine knows about its own call, and how a call fails.
#pragma once

#include <shmem.h>
#include <uma/status.h>

#include <type_traits>

#include "compat/shmem/src/dialect.h"

namespace uma::shmem {

// The type that a routine counts in.
struct Element {
  enum Kind : uint8_t { kSigned, kUnsigned, kReal, kComplex, kBfloat };

  Kind kind;
  uint8_t bytes;
};

template <class T>
inline constexpr Element kElement{std::is_floating_point_v<T> ? Element::kReal
                                  : std::is_signed_v<T>       ? Element::kSigned
                                  : std::is_unsigned_v<T>     ? Element::kUnsigned
                                                              : Element::kComplex,
                                  sizeof(T)};

struct Call {
  const char* name;
  Element element;
  shmem_ctx_t context;

  // Few routines have a way to return an error, so this says why and ends the job.
  [[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(const char* format, ...) const;
  // A line on standard error, led by the PE and the routine.
  [[gnu::cold, gnu::format(printf, 2, 3)]] void say(const char* format, ...) const;

  void check(uma_status status) const {
    if (status != UMA_OK) fail("%s", uma_last_error());
  }

  size_t times(size_t count, size_t each) const {
    size_t product = 0;
    if (__builtin_mul_overflow(count, each, &product) || product > PTRDIFF_MAX) {
      fail("%zu times %zu is more than any memory holds", count, each);
    }
    return product;
  }
  size_t bytes_in(size_t count) const { return times(count, element.bytes); }

  // Where element `index` of an array with this stride lies.
  template <class Byte>
  Byte* at(Byte* first, ptrdiff_t stride, size_t index) const {
    return reinterpret_cast<Byte*>(reinterpret_cast<uintptr_t>(first) +
                                   static_cast<size_t>(stride) * index * element.bytes);
  }

  template <class T>
  T& out(T* pointer, const char* parameter) const {
    if (pointer == nullptr) fail("%s is null", parameter);
    return *pointer;
  }
};

}  // namespace uma::shmem
