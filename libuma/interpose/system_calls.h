// Makes a system call whose arguments point into fabric memory, from a description of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace uma::lib {

using CallWords = std::array<long, 6>;
using CallFunction = long (*)(long, long, long, long, long, long);

struct Parameter {
  enum Kind : uint8_t {
    kValue,     // not a pointer that the kernel follows
    kText,      // a string, such as a path
    kObject,    // `bytes` long
    kArray,     // as many of `bytes` as the int in argument `count` says
    kBytes,     // as many as the size_t there says
    kOutput,    // the same, and the result says how many the kernel has written
    kCounted,   // as many as the int that argument `count` points at says
    kBits,      // an fd_set, with as many as the int there says
    kDoubtful,  // a value or a pointer to up to `bytes`, as only EFAULT tells
    kDropped,   // a buffer that libc would keep, and will supply itself
  };

  Kind kind = kValue;
  uint8_t count = 0;
  uint16_t bytes = 0;
};
using Parameters = std::array<Parameter, 6>;

// Native memory is mapped. Other fabric memory passes through copies, and what the call has changed
// in those is written back. A pointer that is bad stays as it is, for the kernel to refuse.
long call_staged(const Parameters& parameters, CallWords words, CallFunction next);

// The same, for a function whose pointers are those of the system call with this number.
long call_staged(long number, const CallWords& words, CallFunction next);

template <class T>
long word_of(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

template <class... Types>
int call_like(long number, int (*next)(Types...), std::type_identity_t<Types>... arguments) {
  const auto function = reinterpret_cast<CallFunction>(reinterpret_cast<void (*)()>(next));
  return static_cast<int>(call_staged(number, {word_of(arguments)...}, function));
}

// syscall() for a program with a window, where `next` is the one after libuma's.
using RawCall = long (*)(long, long, long, long, long, long, long);
long call_by_number(long number, const CallWords& words, RawCall next);
// Its part for the calls that move data, which have wrappers of their own. Empty for any other.
std::optional<long> transfer_by_number(long number, const CallWords& words);

}  // namespace uma::lib
