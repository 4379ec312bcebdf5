// A system call that goes through no library.
#pragma once

#include <cerrno>

namespace uma::arch {

// As libc's syscall().
inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  long result = number;
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(result)
               : "D"(a), "S"(b), "d"(c), "g"(d), "g"(e), "g"(f)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  if (result >= 0 || result < -4095) return result;
  errno = static_cast<int>(-result);
  return -1;
}

}  // namespace uma::arch
