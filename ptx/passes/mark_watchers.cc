#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

// By register: whether another thread, or time, can change its value.
std::vector<bool> spread_watching(Draft& draft) {
  std::vector<std::vector<Instruction*>> readers(draft.registers.size());
  std::vector<Instruction*> pending;
  for (BasicBlock& block : draft.blocks) {
    for (Instruction& instruction : block.code) {
      for (const Slot input : instruction.operands().subspan(instruction.output_count)) {
        if (input >= 0) readers[input].push_back(&instruction);
      }
      if (instruction.guard >= 0) readers[instruction.guard].push_back(&instruction);
      if (instruction.has(Instruction::kOrdered)) pending.push_back(&instruction);
    }
  }
  std::vector<bool> is_watched(draft.registers.size());
  while (!pending.empty()) {
    Instruction& instruction = *pending.back();
    pending.pop_back();
    if (instruction.output_count == 0) instruction.flags |= Instruction::kWatches;
    for (const Slot output : instruction.outputs()) {
      is_watched[output] = true;
      pending.insert(pending.end(), readers[output].begin(), readers[output].end());
      readers[output].clear();
    }
  }
  return is_watched;
}

}  // namespace

void mark_watchers(Draft& draft) {
  // The predicates that are the warp's own doing, wholly or as one side of an `and` or an `or`.
  std::vector<bool> is_own = spread_watching(draft);
  is_own.flip();
  const auto is_own_predicate = [&](Slot slot) {
    return slot >= 0 && is_own[slot] && draft.registers[slot].width == Width::kPredicate;
  };
  for (BasicBlock& block : draft.blocks) {
    for (Instruction& instruction : block.code) {
      if (instruction.kind == Instruction::kBranch && is_own_predicate(instruction.guard))
        instruction.flags |= Instruction::kCounts;
      if (instruction.kind == Instruction::kCompute &&
          std::ranges::any_of(instruction.operands().subspan(1), is_own_predicate))
        is_own[instruction.slots[0]] = true;
    }
  }
}

}  // namespace uma::ptx
