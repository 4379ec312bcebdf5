// Copying and filling in assembly: a compiler would turn a loop back into a call to memmove.
#include "base/arch/emulator/emulate.h"

namespace uma::arch {

void* bare_move(void* destination, const void* source, size_t bytes) {
  auto* to = static_cast<char*>(destination);
  const auto* from = static_cast<const char*>(source);
  if (VirtualAddress::of(to) - VirtualAddress::of(from) >= bytes) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
  } else {
    to += bytes - 1;
    from += bytes - 1;
    asm volatile("std; rep movsb; cld" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
  }
  return destination;
}

void* bare_fill(void* destination, int value, size_t bytes) {
  void* to = destination;
  asm volatile("rep stosb" : "+D"(to), "+c"(bytes) : "a"(value) : "memory");
  return destination;
}

}  // namespace uma::arch
