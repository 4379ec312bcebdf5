// libuma's half of uma-gdb.py. Without that script, none of it does anything.
#pragma once

#include "base/arch/emulator/emulate.h"

namespace uma::lib {

// The script has the same numbers.
enum class DebuggerEvent : uint64_t {
  kTrapsBegin,  // from now on, signals may be traps
  kFault,       // the signal `first` is not one
  kFetch,       // wanted: the code at `first`, without breakpoints, at `second`
  kDivert,      // when this thread is at `first` with the stack `third`, it must go to `second`
};

void tell_debugger(DebuggerEvent event, uint64_t first = 0, uint64_t second = 0,
                   uint64_t third = 0);

// arch::emulate, also for an instruction that a debugger is stepping over.
arch::Outcome emulate_past_breakpoint(ucontext_t& context, arch::Memory& memory);

}  // namespace uma::lib
