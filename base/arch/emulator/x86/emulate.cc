// Sorts an instruction into its family, and emulates the moves, branches and stack operations.
#include "base/arch/emulator/emulate.h"

#include <cstring>

#include "base/arch/emulator/x86/step.h"
#include "base/arch/emulator/x86/stub.h"

namespace uma::arch {
namespace {

bool load_operand(Step& step, uint64_t& value) {
  value = 0;
  return step.load(&value, step.instruction.address(step.registers),
                   step.instruction.memory_bytes());
}

bool store_operand(Step& step, uint64_t value) {
  return step.store(step.instruction.address(step.registers), &value,
                    step.instruction.memory_bytes());
}

bool run_move(Step& step) {
  const Instruction& instruction = step.instruction;
  const ZydisDecodedOperand& other = instruction.other();
  if (other.type == ZYDIS_OPERAND_TYPE_REGISTER && gpr_number(other.reg.value) == kGprCount) {
    return run_bounced(step);
  }
  if (instruction.writes_memory()) {
    return store_operand(step, instruction.value_of(other, step.registers));
  }
  uint64_t value = 0;
  if (!load_operand(step, value)) return false;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_MOVSX ||
      instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD) {
    value = sign_extend(value, instruction.memory->size);
  }
  step.registers.set(other.reg.value, value);
  return true;
}

bool run_xlat(Step& step) {
  const VirtualAddress table = step.instruction.address_with(step.registers, 0);
  uint8_t value = 0;
  if (!step.load(&value, table + step.registers.get(ZYDIS_REGISTER_AL), 1)) return false;
  step.registers.set(ZYDIS_REGISTER_AL, value);
  return true;
}

// The kernel left the red zone free, so the word below the interrupted stack pointer is not ours.
bool push(Step& step, uint64_t value, size_t bytes) {
  uint64_t& rsp = step.registers.gpr(kRsp);
  if (!step.store({rsp - bytes}, &value, bytes)) return false;
  rsp -= bytes;
  return true;
}

bool run_push(Step& step) {
  uint64_t value = 0;
  return load_operand(step, value) && push(step, value, step.instruction.memory_bytes());
}

bool run_pop(Step& step) {
  const size_t bytes = step.instruction.memory_bytes();
  uint64_t& rsp = step.registers.gpr(kRsp);
  uint64_t value = 0;
  if (!step.load(&value, {rsp}, bytes)) return false;
  rsp += bytes;  // first, since the destination's address may use it
  if (store_operand(step, value)) return true;
  rsp -= bytes;
  return false;
}

bool run_branch(Step& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
    return step.unsupported("it is a far branch");
  }
  uint64_t target = 0;
  if (!load_operand(step, target)) return false;
  const uint64_t next = step.registers.rip() + instruction.length;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL && !push(step, next, sizeof next)) return false;
  step.registers.rip() = target - instruction.length;  // emulate() steps over the instruction
  return true;
}

bool dispatch(Step& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.memory == nullptr) return step.unsupported("it names no memory operand");
  if (instruction.meta.category == ZYDIS_CATEGORY_STRINGOP) return run_string(step);
  if (instruction.may_use_fpu() && step.registers.fpu_area() == nullptr) {
    return step.unsupported("the signal frame lacks the vector registers");
  }
  if (instruction.memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) return run_gather_or_scatter(step);
  if (instruction.memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
      gpr_number(instruction.memory->mem.base) == kRsp) {
    return step.unsupported("the stack is in remote memory");
  }
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
      return run_move(step);
    case ZYDIS_MNEMONIC_XLAT:
      return run_xlat(step);
    case ZYDIS_MNEMONIC_PUSH:
      return run_push(step);
    case ZYDIS_MNEMONIC_POP:
      return run_pop(step);
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_JMP:
      return run_branch(step);
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_CLFLUSHOPT:
    case ZYDIS_MNEMONIC_CLWB:
      return true;  // no cache holds remote memory
    default:
      return is_atomic(step) ? run_atomic(step) : run_bounced(step);
  }
}

}  // namespace

void prepare() {
  learn_xsave_layout();
  // Binds Zydis's lazy symbols now: the dynamic linker needs kilobytes of stack.
  constexpr std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> kLoad = {0x48, 0x8B, 0x07};
  Instruction instruction;
  instruction.decode(kLoad.data());
}

Outcome emulate(ucontext_t& context, Memory& memory, const InstructionBytes* code) {
  Step step(context, memory);
  const auto* in_place = reinterpret_cast<const uint8_t*>(step.registers.rip());
  if (!step.instruction.decode(code != nullptr ? code->data() : in_place)) {
    return {.kind = Outcome::Kind::kUnsupported,
            .mnemonic = "unknown",
            .reason = "this version of Zydis does not decode it"};
  }
  if (step.instruction.mnemonic == ZYDIS_MNEMONIC_INT3) {
    return {.kind = Outcome::Kind::kHidden,
            .mnemonic = "int3",
            .reason = "a debugger's breakpoint hides the instruction; give gdb uma-gdb.py"};
  }
  if (dispatch(step)) step.registers.rip() += step.instruction.length;
  return step.outcome;
}

VirtualAddress rewind(ucontext_t& context, VirtualAddress instruction) {
  Registers registers(context);
  constexpr size_t kJumpBytes = 6;
  StubCode jump = {0xFF, 0x25};  // jmp *0(%rip), which its target follows
  std::memcpy(&jump[kJumpBytes], &registers.rip(), sizeof registers.rip());
  const void* copy = executable_copy(jump);
  if (copy != nullptr) registers.rip() = instruction.value;
  return VirtualAddress::of(copy);
}

}  // namespace uma::arch
