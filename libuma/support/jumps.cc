#include "libuma/support/jumps.h"

#include <csignal>

#include "base/arch/emulator/probe.h"
#include "libuma/support/interruptions.h"

namespace uma::lib {
namespace {

// Stacks grow down, and a handler's alternate stack is deeper than all of the thread's own.
bool is_deeper(uintptr_t frame, uintptr_t than) {
  stack_t alternate{};
  sigaltstack(nullptr, &alternate);
  const auto is_alternate = [&](uintptr_t address) {
    return address - reinterpret_cast<uintptr_t>(alternate.ss_sp) < alternate.ss_size;
  };
  return is_alternate(frame) != is_alternate(than) ? is_alternate(frame) : frame < than;
}

}  // namespace

void follow(Jump jump) {
  if (OnJump::innermost != nullptr) {
    // Or a second handler's jump could pass one that has been taken off, and not yet told.
    const SignalsDeferred deferred;
    const uintptr_t landing = arch::stack_pointer_of(*jump.target);
    while (const OnJump* passed = OnJump::innermost) {
      if (!is_deeper(reinterpret_cast<uintptr_t>(passed->frame_), landing)) break;
      OnJump::innermost = passed->outer_;
      passed->react_(passed->argument_, jump);
    }
  }
  jump.function(jump.target, jump.value);
  __builtin_unreachable();
}

}  // namespace uma::lib
