// What the fault handler needs from the architecture. All of it is safe in a signal handler.
#pragma once

#include <ucontext.h>
#include <uma/status.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "base/arch/emulator/memory.h"

namespace uma::arch {

struct Outcome {
  enum class Kind {
    kDone,         // the context is past the instruction
    kRefused,      // memory gave `status` at `address`; the instruction can be restarted
    kFaulted,      // the instruction raises `signal` with `code` at `address`, as it would natively
    kHidden,       // a debugger's breakpoint is in the instruction's place; nothing was done
    kUnsupported,  // `mnemonic` cannot be run, because of `reason`
  };
  Kind kind = Kind::kDone;
  uma_status status = UMA_OK;
  VirtualAddress address;
  int signal = 0;
  int code = 0;
  const char* mnemonic = "";
  const char* reason = "";
};

// Called once before the first fault, outside any handler.
void prepare();

// Has room for any instruction.
using InstructionBytes = std::array<uint8_t, 16>;

// Runs the instruction at which `context` stopped, or `code` as if that were there.
Outcome emulate(ucontext_t& context, Memory& memory, const InstructionBytes* code = nullptr);

// Moves the context back to `instruction`, and gives the address of one instruction that jumps to
// where it was. Gives 0 and changes nothing if the system has no executable memory.
VirtualAddress rewind(ucontext_t& context, VirtualAddress instruction);

// If the signal came from an instruction that emulate() was running out of line, makes that
// emulate() return kFaulted once this handler returns.
bool absorb_fault(const siginfo_t& info, ucontext_t& context);

enum class Intent { kRead, kWrite, kExecute };
Intent fault_intent(const ucontext_t& context);
VirtualAddress program_counter(const ucontext_t& context);
VirtualAddress stack_pointer(const ucontext_t& context);
// A hash of the general registers. It stays the same while an instruction makes no progress.
uint64_t fingerprint(const ucontext_t& context);

using Handler = void (*)(int, siginfo_t*, void*);

// Where a handler returns to, if the kernel itself has called it.
const void* signal_return_of(const ucontext_t& context);

// Moves the signal frame, which ends at `frame_end`, to the interrupted stack, runs `handler` there
// and returns from the signal: as if the kernel had not used the alternate stack.
[[noreturn]] void redeliver(Handler handler, siginfo_t& info, ucontext_t& context,
                            VirtualAddress frame_end);

// memmove and memset that call nothing.
void* bare_move(void* destination, const void* source, size_t bytes);
void* bare_fill(void* destination, int value, size_t bytes);

}  // namespace uma::arch
