// Asks what the CPU and libc know of the program: whether a byte can be touched, and where a jump
// will land. Safe in a signal handler.
#pragma once

#include <ucontext.h>

#include <csetjmp>
#include <cstdint>

namespace uma::arch {

// Read a byte, or write it unchanged. False if that faulted, and the handler called absorb_probe().
[[gnu::visibility("hidden")]] bool probe_read(const void* byte) noexcept __asm__("arch_probe_read");
[[gnu::visibility("hidden")]] bool probe_write(const void* byte) noexcept
    __asm__("arch_probe_write");

// If the fault came from a probe, makes that return false once this handler returns.
bool absorb_probe(ucontext_t& context);

// The stack pointer that a longjmp to `target` restores.
uintptr_t stack_pointer_of(const __jmp_buf_tag& target);

}  // namespace uma::arch
