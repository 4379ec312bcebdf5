#include <algorithm>

#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

// Each keeps a register to itself.
constexpr size_t kMaxHoisted = 64;

}  // namespace

// A register that is written once holds that value or junk, so writing it earlier is harmless.
void hoist_invariants(Draft& draft) {
  std::vector<uint32_t> writes(draft.registers.size());
  for (const BasicBlock& block : draft.blocks) {
    for (const Instruction& instruction : block.code) {
      for (const Slot output : instruction.outputs()) ++writes[output];
    }
  }
  const auto is_invariant = [&](Slot slot) { return slot < 0 || draft.registers[slot].is_pinned; };
  const auto hoist = [&](const Instruction& instruction) {
    if (!instruction.is_simple || instruction.has(Instruction::kVaries) ||
        writes[instruction.slots[0]] != 1 || draft.prologue.size() == kMaxHoisted ||
        !std::ranges::all_of(instruction.operands().subspan(1), is_invariant)) {
      return false;
    }
    draft.registers[instruction.slots[0]].is_pinned = true;
    draft.prologue.push_back(instruction);
    return true;
  };
  for (BasicBlock& block : draft.blocks) {
    std::vector<Instruction> kept;
    for (const Instruction& instruction : block.code) {
      if (!hoist(instruction)) kept.push_back(instruction);
    }
    block.code = std::move(kept);
  }
}

}  // namespace uma::ptx
