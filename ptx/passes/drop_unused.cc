#include "ptx/passes/passes.h"

namespace uma::ptx {

void drop_unused(Draft& draft) {
  std::vector<int> reads(draft.registers.size());
  const auto count_reads = [&](const Instruction& instruction, int step) {
    if (instruction.guard >= 0) reads[instruction.guard] += step;
    for (const Slot input : instruction.operands().subspan(instruction.output_count)) {
      if (input >= 0) reads[input] += step;
    }
  };
  for (const Instruction& instruction : draft.prologue) count_reads(instruction, 1);
  for (const BasicBlock& block : draft.blocks) {
    for (const Instruction& instruction : block.code) count_reads(instruction, 1);
  }
  // Backwards, so that what only a dropped instruction read goes too.
  for (size_t block = draft.blocks.size(); block-- > 0;) {
    std::vector<Instruction>& code = draft.blocks[block].code;
    auto kept = code.end();
    for (size_t index = code.size(); index-- > 0;) {
      if (code[index].kind == Instruction::kCompute && reads[code[index].slots[0]] == 0) {
        count_reads(code[index], -1);
      } else {
        *--kept = code[index];
      }
    }
    code.erase(code.begin(), kept);
  }
}

}  // namespace uma::ptx
