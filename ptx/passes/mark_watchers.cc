#include "ptx/passes/passes.h"

namespace uma::ptx {

void mark_watchers(Draft& draft) {
  std::vector<std::vector<Instruction*>> readers(draft.registers.size());
  std::vector<Instruction*> pending;  // whose results another thread, or time, can change
  for (BasicBlock& block : draft.blocks) {
    for (Instruction& instruction : block.code) {
      for (const Slot input : instruction.operands().subspan(instruction.output_count)) {
        if (input >= 0) readers[input].push_back(&instruction);
      }
      if (instruction.guard >= 0) readers[instruction.guard].push_back(&instruction);
      if (instruction.has(Instruction::kOrdered)) pending.push_back(&instruction);
    }
  }
  while (!pending.empty()) {
    Instruction& instruction = *pending.back();
    pending.pop_back();
    if (instruction.output_count == 0) instruction.flags |= Instruction::kWatches;
    for (const Slot output : instruction.outputs()) {
      pending.insert(pending.end(), readers[output].begin(), readers[output].end());
      readers[output].clear();
    }
  }
}

}  // namespace uma::ptx
