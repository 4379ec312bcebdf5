// An address in a program, as a number of its own type.
#pragma once

#include <compare>
#include <cstdint>

namespace uma {

// A pointer's value in the programs. The daemons hand these out and never dereference one.
struct VirtualAddress {
  uint64_t value = 0;

  static VirtualAddress of(const volatile void* pointer) {
    return {reinterpret_cast<uintptr_t>(pointer)};
  }
  void* pointer() const { return reinterpret_cast<void*>(value); }
  constexpr VirtualAddress operator+(uint64_t bytes) const { return {value + bytes}; }
  constexpr uint64_t operator-(VirtualAddress base) const { return value - base.value; }
  auto operator<=>(const VirtualAddress&) const = default;
};

}  // namespace uma
