// Runs a stub inside the handler, with the interrupted thread's registers, so one signal is enough.
#include <cstddef>

#include "base/arch/emulator/x86/step.h"
#include "base/arch/emulator/x86/stub.h"

namespace uma::arch {
namespace {

struct Fault {
  int signal = 0;
  int code = 0;
  uint64_t address = 0;
  uint64_t trap_number = 0;
  uint64_t error = 0;
};

struct Run {
  std::array<uint64_t, kGprCount> gpr;
  uint64_t flags;
  const void* stub;
  uint8_t* fpu_area;        // null to leave the x87 and vector state alone
  uint64_t fpu_components;  // 0 for the FXSAVE format
  uint64_t saves_fpu;
  Fault fault;
};
static_assert(offsetof(Run, flags) == 128 && offsetof(Run, saves_fpu) == 160);

// The stack as a stub finds it.
struct StubFrame {
  uint64_t return_address;
  const void* stub;
  Run* run;
};

}  // namespace

extern "C" void uma_x86_run(void* run);

asm(R"(
  .pushsection .text
  .macro each_register action
    \action rax, 0; \action rcx, 8; \action rdx, 16; \action rbx, 24
    \action rbp, 40; \action rsi, 48; \action r8, 64; \action r9, 72
    \action r10, 80; \action r11, 88; \action r12, 96; \action r13, 104
    \action r14, 112; \action r15, 120
  .endm
  .macro load_register name, offset
    mov \offset(%rdi), %\name
  .endm
  .macro save_register name, offset
    mov %\name, \offset(%rdi)
  .endm
  .macro transfer_fpu extended, legacy
    mov 144(%rdi), %rcx
    mov 152(%rdi), %eax
    xor %edx, %edx
    test %eax, %eax
    jz 8f
    \extended (%rcx)
    jmp 9f
8:  \legacy (%rcx)
9:
  .endm

  .globl uma_x86_run
  .hidden uma_x86_run
  .type uma_x86_run, @function
uma_x86_run:
  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
  push %rdi
  push 136(%rdi)
  cmpq $0, 144(%rdi)
  je 1f
  transfer_fpu xrstor64, fxrstor64
1:push 128(%rdi)
  popfq
  each_register load_register
  mov 56(%rdi), %rdi
  call *(%rsp)

  pushfq
  push %rdi
  mov 24(%rsp), %rdi
  each_register save_register
  pop 56(%rdi)
  pop 128(%rdi)
  cmpq $0, 144(%rdi)
  je 3f
  cmpq $0, 160(%rdi)
  je 2f
  transfer_fpu xsave64, fxsave64
2:fninit                      # back to the state that the ABI promises the handler
  movl $0x1F80, (%rsp)
  ldmxcsr (%rsp)
  testb $4, 152(%rdi)
  jz 3f
  vzeroupper
3:add $16, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
  ret
  .size uma_x86_run, . - uma_x86_run
  .popsection
)");

bool run_out_of_line(Step& step, void* slot, Effect effect) {
  const std::optional<Stub> stub = make_stub(step.instruction);
  if (!stub) return step.unsupported("its address is implied");
  Registers& registers = step.registers;
  Run run{.flags = registers.flags() & kStatusFlags,
          .stub = executable_copy(stub->code),
          .fpu_area = step.instruction.may_use_fpu() ? registers.fpu_area() : nullptr,
          .fpu_components = registers.fpu_components(),
          .saves_fpu = effect == Effect::kCommit};
  if (run.stub == nullptr) return step.unsupported("the system gives no executable memory");
  for (unsigned i = 0; i < kGprCount; ++i) run.gpr[i] = registers.gpr(i);
  run.gpr[stub->stack_pointer] = registers.gpr(kRsp);
  run.gpr[stub->base] =
      reinterpret_cast<uintptr_t>(slot) - step.instruction.bit_string_offset(registers);

  uma_x86_run(&run);

  if (const Fault& fault = run.fault; fault.signal != 0) {
    registers.set_trap(fault.trap_number, fault.error);
    const bool blames_stub = is_executable_copy(fault.address);
    step.outcome = {.kind = Outcome::Kind::kFaulted,
                    .address = {blames_stub ? registers.rip() : fault.address},
                    .signal = fault.signal,
                    .code = fault.code};
    return false;
  }
  if (effect == Effect::kTrial) return true;
  for (unsigned i = 0; i < kGprCount; ++i) {
    if (i != stub->base && i != stub->stack_pointer) registers.gpr(i) = run.gpr[i];
  }
  registers.gpr(kRsp) = run.gpr[stub->stack_pointer];
  registers.set_status_flags(run.flags);
  return true;
}

bool absorb_fault(const siginfo_t& info, ucontext_t& context) {
  Registers registers(context);
  if (!is_executable_copy(registers.rip())) return false;
  const auto& frame = *reinterpret_cast<const StubFrame*>(registers.gpr(kRsp));
  frame.run->fault = {.signal = info.si_signo,
                      .code = info.si_code,
                      .address = reinterpret_cast<uintptr_t>(info.si_addr),
                      .trap_number = static_cast<uint64_t>(context.uc_mcontext.gregs[REG_TRAPNO]),
                      .error = static_cast<uint64_t>(context.uc_mcontext.gregs[REG_ERR])};
  frame.run->saves_fpu = 1;  // the program's handler reads the cause in MXCSR
  registers.rip() = frame.return_address;
  registers.gpr(kRsp) += sizeof frame.return_address;
  return true;
}

}  // namespace uma::arch
