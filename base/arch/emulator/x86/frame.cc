// Reads and moves the kernel's signal frame.
#include "base/arch/emulator/emulate.h"

namespace uma::arch {
namespace {

constexpr greg_t kPageFaultWrite = 1 << 1;
constexpr greg_t kPageFaultFetch = 1 << 4;
constexpr uintptr_t kRedZoneBytes = 128;
constexpr uintptr_t kXsaveAlignment = 64;

template <typename T>
T* shifted(T* pointer, uintptr_t distance) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + distance);
}

}  // namespace

Intent fault_intent(const ucontext_t& context) {
  const greg_t error = context.uc_mcontext.gregs[REG_ERR];
  if ((error & kPageFaultFetch) != 0) return Intent::kExecute;
  return (error & kPageFaultWrite) != 0 ? Intent::kWrite : Intent::kRead;
}

VirtualAddress program_counter(const ucontext_t& context) {
  return {static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RIP])};
}

VirtualAddress stack_pointer(const ucontext_t& context) {
  return {static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RSP])};
}

uint64_t fingerprint(const ucontext_t& context) {
  uint64_t hash = 0;
  for (int i = 0; i <= REG_RIP; ++i) {
    hash = (hash ^ static_cast<uint64_t>(context.uc_mcontext.gregs[i])) * 0x9E37'79B9'7F4A'7C15;
    hash ^= hash >> 32;
  }
  return hash;
}

// The frame is: the address of libc's sigreturn code, the context, the siginfo, the XSAVE area.
const void* signal_return_of(const ucontext_t& context) {
  return reinterpret_cast<const void* const*>(&context)[-1];
}

void redeliver(Handler handler, siginfo_t& info, ucontext_t& context, VirtualAddress frame_end) {
  uintptr_t* frame = reinterpret_cast<uintptr_t*>(&context) - 1;
  const uintptr_t distance =
      (stack_pointer(context).value - kRedZoneBytes - frame_end.value) & -kXsaveAlignment;
  bare_move(shifted(frame, distance), frame, frame_end - VirtualAddress::of(frame));
  ucontext_t* moved = shifted(&context, distance);
  if (moved->uc_mcontext.fpregs != nullptr) {
    moved->uc_mcontext.fpregs = shifted(moved->uc_mcontext.fpregs, distance);
  }
  asm volatile("mov %0, %%rsp; jmp *%1"
               :
               : "r"(shifted(frame, distance)), "r"(handler), "D"(info.si_signo),
                 "S"(shifted(&info, distance)), "d"(moved)
               : "memory");
  __builtin_unreachable();
}

}  // namespace uma::arch
