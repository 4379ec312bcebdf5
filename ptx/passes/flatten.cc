#include <map>

#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

bool is_branch_back(const Instruction& instruction) {
  return instruction.kind == Instruction::kBranch && instruction.immediate <= 0;
}

// kWatches and kCounts, as the code of one loop gives them.
uint8_t flags_of_loop(std::span<const Instruction> loop) {
  uint8_t flags = 0;
  for (int64_t index = 0; index < std::ssize(loop); ++index) {
    const Instruction& instruction = loop[index];
    flags |= instruction.flags & Instruction::kWatches;
    if (instruction.kind != Instruction::kBranch) continue;
    if (index + 1 == std::ssize(loop) || index + instruction.immediate >= std::ssize(loop))
      flags |= instruction.flags & Instruction::kCounts;
  }
  return flags;
}

// A loop runs from its first instruction to the last branch back to that.
void mark_loops(std::vector<Instruction>& code) {
  std::map<int64_t, uint8_t> flags;  // by the loop's start
  for (int64_t index = std::ssize(code) - 1; index >= 0; --index) {
    const int64_t start = index + code[index].immediate;
    if (is_branch_back(code[index]) && !flags.contains(start))
      flags[start] = flags_of_loop(std::span(code).subspan(start, index + 1 - start));
  }
  for (int64_t index = 0; index < std::ssize(code); ++index) {
    if (is_branch_back(code[index])) code[index].flags = flags[index + code[index].immediate];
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
  mark_loops(code);
  return code;
}

}  // namespace uma::ptx
