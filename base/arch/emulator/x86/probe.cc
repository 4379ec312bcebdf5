#include "base/arch/emulator/probe.h"

#include <bit>

// Each probe's first instruction is its only access.
asm(R"(
  .pushsection .text
  .globl arch_probe_read, arch_probe_write, arch_probe_failed
  .hidden arch_probe_read, arch_probe_write, arch_probe_failed
  .type arch_probe_read, @function
  .type arch_probe_write, @function
  .type arch_probe_failed, @function
  .cfi_startproc
arch_probe_read:
  movzbl (%rdi), %eax
  mov $1, %eax
  ret
arch_probe_write:
  orb $0, (%rdi)
  mov $1, %eax
  ret
arch_probe_failed:
  xor %eax, %eax
  ret
  .cfi_endproc
  .popsection
)");

namespace uma::arch {

[[gnu::visibility("hidden")]] bool probe_failed() noexcept __asm__("arch_probe_failed");

bool absorb_probe(ucontext_t& context) {
  greg_t& rip = context.uc_mcontext.gregs[REG_RIP];
  if (rip != reinterpret_cast<greg_t>(&probe_read) && rip != reinterpret_cast<greg_t>(&probe_write))
    return false;
  rip = reinterpret_cast<greg_t>(&probe_failed);
  return true;
}

// glibc scrambles it with a secret from the thread's control block. The sanitizers rely on the
// same.
uintptr_t stack_pointer_of(const __jmp_buf_tag& target) {
  constexpr int kStackPointerSlot = 6;
  constexpr int kRotation = 17;
  uintptr_t secret = 0;
  asm("mov %%fs:0x30, %0" : "=r"(secret));
  return std::rotr(static_cast<uintptr_t>(target.__jmpbuf[kStackPointerSlot]), kRotation) ^ secret;
}

}  // namespace uma::arch
