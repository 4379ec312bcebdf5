// Decodes with Zydis, and works out operand values and addresses.
#include "base/arch/emulator/x86/instruction.h"

#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>

namespace uma::arch {

bool Instruction::decode(const uint8_t* start) {
  code = start;
  memory = nullptr;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, ZYDIS_MAX_INSTRUCTION_LENGTH, this,
                                           operands.data()))) {
    return false;
  }
  for (const ZydisDecodedOperand& operand : all_operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && memory == nullptr) memory = &operand;
  }
  return true;
}

bool Instruction::may_use_fpu() const {
  return meta.isa_ext != ZYDIS_ISA_EXT_BASE && meta.isa_ext != ZYDIS_ISA_EXT_LONGMODE;
}

uint64_t Instruction::value_of(const ZydisDecodedOperand& operand, Registers& registers) const {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return registers.get(operand.reg.value);
  return sign_extend(raw.imm[0].value.u, raw.imm[0].size);
}

VirtualAddress Instruction::address_with(Registers& registers, uint64_t index) const {
  const ZydisDecodedOperandMem& place = memory->mem;
  uint64_t offset = place.disp.value + index * place.scale + bit_string_offset(registers);
  if ((attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 && raw.modrm.mod == 0 && raw.sib.base == kRbp) {
    // This encoding has no base. Zydis 4.0 reports r13d, and no displacement, for one form of it.
    offset += raw.disp.value - place.disp.value;
  } else if (place.base == ZYDIS_REGISTER_RIP || place.base == ZYDIS_REGISTER_EIP) {
    offset += registers.rip() + length;
  } else if (place.base != ZYDIS_REGISTER_NONE) {
    offset += registers.get(place.base);
  }
  return {segment_base(place.segment) + (offset & low_bits(address_width))};
}

VirtualAddress Instruction::address(Registers& registers) const {
  const ZydisRegister index = memory->mem.index;
  return address_with(registers, index == ZYDIS_REGISTER_NONE ? 0 : registers.get(index));
}

int64_t Instruction::bit_string_offset(Registers& registers) const {
  const bool bit_test = mnemonic == ZYDIS_MNEMONIC_BT || mnemonic == ZYDIS_MNEMONIC_BTS ||
                        mnemonic == ZYDIS_MNEMONIC_BTR || mnemonic == ZYDIS_MNEMONIC_BTC;
  if (!bit_test || other().type != ZYDIS_OPERAND_TYPE_REGISTER) return 0;
  const int64_t bit = sign_extend(value_of(other(), registers), memory->size);
  return (bit >> std::countr_zero(memory->size)) * (memory->size / 8);
}

uint64_t segment_base(ZydisRegister segment) {
  uint64_t base = 0;
  if (segment == ZYDIS_REGISTER_FS) syscall(SYS_arch_prctl, ARCH_GET_FS, &base);
  if (segment == ZYDIS_REGISTER_GS) syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
  return base;
}

}  // namespace uma::arch
