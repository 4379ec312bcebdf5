#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

void mark_watching_loops(std::vector<Instruction>& code) {
  int64_t last_watcher = -1;
  for (int64_t index = 0; index < std::ssize(code); ++index) {
    Instruction& instruction = code[index];
    if (instruction.has(Instruction::kWatches)) last_watcher = index;
    if (instruction.kind == Instruction::kBranch && instruction.immediate <= 0 &&
        last_watcher >= index + instruction.immediate)
      instruction.flags |= Instruction::kWatches;
  }
}

}  // namespace

std::vector<Instruction> flatten(Draft draft) {
  std::vector<Instruction> code = std::move(draft.prologue);
  std::vector<int64_t> starts;
  for (int index = 0; index < std::ssize(draft.blocks); ++index) {
    BasicBlock& block = draft.blocks[index];
    starts.push_back(std::ssize(code));
    if (block.taken == index + 1) {
      std::swap(block.taken, block.next);
      block.code.back().is_guard_negated = !block.code.back().is_guard_negated;
    }
    if (block.taken != BasicBlock::kNone) block.code.back().immediate = block.taken;
    code.insert(code.end(), block.code.begin(), block.code.end());
    if (block.next != BasicBlock::kNone && block.next != index + 1) {
      code.push_back({.kind = Instruction::kBranch,
                      .immediate = block.next,
                      .place = code.empty() ? nullptr : code.back().place});
    }
  }
  for (int64_t index = 0; index < std::ssize(code); ++index) {
    if (code[index].kind == Instruction::kBranch)
      code[index].immediate = starts[code[index].immediate] - index;
  }
  mark_watching_loops(code);
  return code;
}

}  // namespace uma::ptx
