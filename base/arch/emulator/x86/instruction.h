// One decoded instruction. It is decoded anew at each fault, since code can be unloaded or patched.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arch/emulator/x86/registers.h"
#include "base/virtual_address.h"

namespace uma::arch {

struct Instruction : ZydisDecodedInstruction {
  const uint8_t* code;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  const ZydisDecodedOperand* memory;  // the first operand in memory, or null

  // Reads no byte past the instruction's end.
  bool decode(const uint8_t* start);

  std::span<const ZydisDecodedOperand> all_operands() const {
    return {operands.data(), operand_count};
  }
  size_t memory_bytes() const { return memory->size / 8U; }
  bool reads_memory() const { return (memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0; }
  bool writes_memory() const { return (memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0; }
  // Of a two-operand instruction, the operand that is not in memory.
  const ZydisDecodedOperand& other() const { return operands[memory == operands.data() ? 1 : 0]; }
  // False only where it is certain that the x87 and vector state play no part.
  bool may_use_fpu() const;

  // A general register or an immediate.
  uint64_t value_of(const ZydisDecodedOperand& operand, Registers& registers) const;
  // The address of `memory`, with `index` in place of its index register.
  VirtualAddress address_with(Registers& registers, uint64_t index) const;
  // The address of the bytes accessed.
  VirtualAddress address(Registers& registers) const;
  // How far past `memory` a bit test's register offset reaches; 0 for other instructions.
  int64_t bit_string_offset(Registers& registers) const;
};

uint64_t segment_base(ZydisRegister segment);

}  // namespace uma::arch
