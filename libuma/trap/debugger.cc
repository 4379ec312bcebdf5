// The symbols that uma-gdb.py breaks at, reads and calls.
#include "libuma/trap/debugger.h"

#include <uma/debugger.h>

#include <array>
#include <cerrno>

#include "libuma/support/lock.h"
#include "libuma/trap/survey.h"
#include "libuma/window/window.h"

using namespace uma;
using namespace uma::lib;

extern "C" {

const void* const uma_debugger_window[2] = {&window_begin, &window_end};

[[gnu::noinline]] void uma_debugger_event(uint64_t event, uint64_t first, uint64_t second,
                                          uint64_t third) {
  asm volatile("" : : "r"(event), "r"(first), "r"(second), "r"(third) : "memory");
}

uint64_t uma_debugger_show(uint64_t page) {
  static constinit std::array<char, kPageBytes> copy{};
  const int saved_errno = errno;
  const auto show = [&]() -> uint64_t {
    Region region{};
    if (locate({page}, false, region) != UMA_OK) return 1;
    Served served = region.path == Path::kRemote ? Served::kEmulate : Served::kRetry;
    if (const SignalsBlocked blocked;
        region.path == Path::kPaged && fault({page}, false, served) != UMA_OK) {
      return 1;
    }
    if (served != Served::kEmulate) return 0;
    const FlaggedAccesses reads_ahead(check::kVague);
    const bool copied = move(copy.data(), VirtualAddress{page}.pointer(), copy.size()) == UMA_OK;
    return copied && open_to_debugger({page}) ? VirtualAddress::of(copy.data()).value : 1;
  };
  const uint64_t result = show();
  errno = saved_errno;
  return result;
}

}  // extern "C"

namespace uma::lib {

void tell_debugger(DebuggerEvent event, uint64_t first, uint64_t second, uint64_t third) {
  uma_debugger_event(static_cast<uint64_t>(event), first, second, third);
}

// When a signal comes during a step, gdb puts a breakpoint on the instruction, waits for the
// handler to return there, and steps again. So the handler does return there, with the instruction
// done, and the script makes that second step a jump to what follows.
arch::Outcome emulate_past_breakpoint(ucontext_t& context, arch::Memory& memory) {
  const VirtualAddress instruction = arch::program_counter(context);
  const arch::Outcome hidden = arch::emulate(context, memory);
  if (hidden.kind != arch::Outcome::Kind::kHidden) return hidden;
  arch::InstructionBytes code{};
  tell_debugger(DebuggerEvent::kFetch, instruction.value, VirtualAddress::of(&code).value);
  if (code == arch::InstructionBytes{}) return hidden;
  const arch::Outcome outcome = arch::emulate(context, memory, &code);
  if (outcome.kind != arch::Outcome::Kind::kDone) return outcome;
  if (const VirtualAddress jump = arch::rewind(context, instruction); jump.value != 0) {
    tell_debugger(DebuggerEvent::kDivert, instruction.value, jump.value,
                  arch::stack_pointer(context).value);
  }
  return outcome;
}

}  // namespace uma::lib
