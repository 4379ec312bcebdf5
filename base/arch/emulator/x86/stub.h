// Stubs: an instruction re-encoded to find its memory through one register, followed by `ret`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/arch/emulator/x86/instruction.h"

namespace uma::arch {

using StubCode = std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH + 1>;

struct Stub {
  StubCode code{};
  Gpr base = kRdi;  // holds the operand's address
  // A stub runs on the handler's stack, so this register plays rsp where that is an operand.
  Gpr stack_pointer = kRsp;
};

// Empty if the address is implied in a way that cannot be redirected.
std::optional<Stub> make_stub(const Instruction& instruction);

// An executable copy of `code`, or null if the system gives no executable memory. Copies are found
// by their bytes and never change, so they cannot go stale and any number of threads share them.
const void* executable_copy(const StubCode& code);
bool is_executable_copy(uint64_t address);

}  // namespace uma::arch
