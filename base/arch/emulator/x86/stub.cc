// Re-encodes an instruction by editing its bytes, so that all but the address stays as it was.
#include "base/arch/emulator/x86/stub.h"

#include <algorithm>

namespace uma::arch {
namespace {

constexpr uint8_t kRet = 0xC3;

// Segment, address size and lock: a slot is private, and has a plain 64-bit address.
bool is_dropped_prefix(uint8_t byte) {
  constexpr std::array<uint8_t, 8> kDropped = {0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x67, 0xF0};
  return std::ranges::find(kDropped, byte) != kDropped.end();
}

bool is_rex(uint8_t byte) { return (byte & 0xF0) == 0x40; }

unsigned register_of(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? gpr_number(operand.reg.value) : kGprCount;
}

// No instruction with a ModRM byte has more than four general registers as operands.
Gpr take_free_register(uint32_t& used) {
  constexpr std::array<Gpr, 6> kNeedNoSib = {kRsi, kRdi, kRbx, kRcx, kRdx, kRax};
  const Gpr found =
      *std::ranges::find_if(kNeedNoSib, [&](Gpr gpr) { return (used >> gpr & 1) == 0; });
  used |= 1U << found;
  return found;
}

// Clears the X and B bits, which extend the index and base registers. VEX and EVEX invert them.
void clear_address_extensions(const Instruction& instruction, StubCode& code) {
  const size_t escape = instruction.raw.prefix_count;
  if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
      instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW) {
    if (escape > 0 && is_rex(code[escape - 1])) code[escape - 1] &= 0xFC;
  } else if (code[escape] != 0xC5) {
    code[escape + 1] |= 0x60;
  }
}

// A register number's low three bits go at bit 3, in ModRM and (inverted) in the VEX vvvv field.
void rename_stack_pointer(const Instruction& instruction, Gpr stand_in, StubCode& code) {
  const auto change = static_cast<uint8_t>((kRsp ^ stand_in) << 3);
  const size_t escape = instruction.raw.prefix_count;
  bool in_modrm = false;
  bool in_vvvv = false;
  for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
    if (register_of(operand) != kRsp) continue;
    (operand.encoding == ZYDIS_OPERAND_ENCODING_NDSNDD ? in_vvvv : in_modrm) = true;
  }
  if (in_modrm) code[instruction.raw.modrm.offset] ^= change;
  if (in_vvvv) code[escape + (code[escape] == 0xC5 ? 1 : 2)] ^= change;
}

void redirect(const Instruction& instruction, Stub& stub) {
  uint32_t used = 0;
  for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
    used |= 1U << register_of(operand);
  }
  stub.base = take_free_register(used);
  uint8_t& modrm = stub.code[instruction.raw.modrm.offset];
  modrm = static_cast<uint8_t>((modrm & 0b00'111'000U) | stub.base);
  clear_address_extensions(instruction, stub.code);
  if ((used >> kRsp & 1) != 0) {
    stub.stack_pointer = take_free_register(used);
    rename_stack_pointer(instruction, stub.stack_pointer, stub.code);
  }
}

// Drops the prefixes above, the SIB byte and the displacement, which takes EVEX's compressed
// displacement with it. A REX that another prefix cancelled must not come to life.
void compact(const Instruction& instruction, StubCode& code) {
  const ZydisDecodedInstructionRaw& raw = instruction.raw;
  const size_t address_begin = raw.modrm.offset + 1U;
  const size_t address_end = address_begin + raw.disp.size / 8U +
                             ((instruction.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 ? 1 : 0);
  size_t length = 0;
  for (size_t i = 0; i < instruction.length; ++i) {
    if (i < raw.prefix_count && is_dropped_prefix(code[i])) continue;
    if (i + 1 < raw.prefix_count && is_rex(code[i])) continue;
    if (i < address_begin || i >= address_end) code[length++] = code[i];
  }
  std::fill(code.begin() + static_cast<ptrdiff_t>(length), code.end(), kRet);
}

}  // namespace

std::optional<Stub> make_stub(const Instruction& instruction) {
  Stub stub;
  std::copy_n(instruction.code, instruction.length, stub.code.begin());
  const bool stores_at_rdi = instruction.mnemonic == ZYDIS_MNEMONIC_MASKMOVQ ||
                             instruction.mnemonic == ZYDIS_MNEMONIC_MASKMOVDQU ||
                             instruction.mnemonic == ZYDIS_MNEMONIC_VMASKMOVDQU;
  if (instruction.memory->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM) {
    redirect(instruction, stub);
  } else if (!stores_at_rdi) {
    return std::nullopt;
  }
  compact(instruction, stub.code);
  return stub;
}

}  // namespace uma::arch
