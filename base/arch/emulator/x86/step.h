// The emulation of one instruction: its registers, its way to memory, and how it ended.
#pragma once

#include "base/arch/emulator/emulate.h"
#include "base/arch/emulator/x86/instruction.h"
#include "base/arch/emulator/x86/registers.h"
#include "base/arch/page.h"

namespace uma::arch {

// Every function that takes a Step returns false once `outcome` says why it cannot go on. Until an
// instruction's last access has succeeded, its registers stay such that it can be restarted.
struct Step {
  Step(ucontext_t& context, Memory& its_memory) : memory(its_memory), registers(context) {}

  bool check(uma_status status, VirtualAddress address);
  bool unsupported(const char* reason);

  // An access that spans pages happens whole or not at all, and blames the page at fault.
  bool probe(VirtualAddress address, size_t bytes, bool writing);
  bool load(void* data, VirtualAddress address, size_t bytes, bool to_update = false);
  bool store(VirtualAddress address, const void* data, size_t bytes, bool updates = false);

  Memory& memory;
  Registers registers;
  Instruction instruction;
  Outcome outcome;
};

// One function for each family of instructions.
bool run_string(Step& step);
bool run_gather_or_scatter(Step& step);
bool is_atomic(Step& step);
bool run_atomic(Step& step);
bool run_bounced(Step& step);

// Bit i says whether a load of up to 64 bytes, masked or not, needs byte i.
uint64_t selected_bytes(Step& step);

// Runs the instruction on the CPU, with `slot` in place of its memory. kTrial keeps the registers
// as they are, unless the instruction faults.
enum class Effect { kTrial, kCommit };
bool run_out_of_line(Step& step, void* slot, Effect effect);

}  // namespace uma::arch
