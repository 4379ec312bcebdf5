// A load whose instruction is known, so that a handler can step over it without decoding it.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace uma::arch {

inline uint64_t plain_load(const void* address) {
  uint64_t value = 0;
  asm volatile("movq (%%rdi), %%rax" : "=a"(value) : "D"(address) : "memory");
  return value;
}

// For the context of a plain_load() that has faulted, which then returns `value`.
inline void skip_plain_load(ucontext_t& context, uint64_t value) {
  constexpr greg_t kInstructionBytes = 3;
  context.uc_mcontext.gregs[REG_RAX] = static_cast<greg_t>(value);
  context.uc_mcontext.gregs[REG_RIP] += kInstructionBytes;
}

}  // namespace uma::arch
