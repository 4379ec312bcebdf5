// Which instructions use a register, for the passes that refine what a checked program records.
#pragma once

#include <algorithm>

#include "ptx/code/draft.h"

namespace uma::ptx {

using Position = std::vector<Instruction>::iterator;

// By register, and without guards.
inline std::vector<int> count_reads(const Draft& draft) {
  std::vector<int> counts(draft.registers.size());
  for (const BasicBlock& block : draft.blocks) {
    for (const Instruction& instruction : block.code) {
      for (const Slot input : instruction.operands().subspan(instruction.output_count)) {
        if (input >= 0) ++counts[input];
      }
    }
  }
  return counts;
}

inline Position first_reader(Position begin, Position end, Slot slot) {
  return std::find_if(begin, end, [&](const Instruction& instruction) {
    return std::ranges::count(instruction.operands().subspan(instruction.output_count), slot) != 0;
  });
}

inline bool writes_any(Position begin, Position end, Slot slot) {
  return std::any_of(begin, end, [&](const Instruction& instruction) {
    return std::ranges::count(instruction.outputs(), slot) != 0;
  });
}

// Whether the record of a read means the same just before `later`: it passes only what computes,
// waits for loads, or reads.
inline bool may_move_to(Position record, Position later) {
  const auto is_passive = [](const Instruction& one) {
    const bool only_waits =
        one.slot_count == 0 && one.detail == nullptr && one.flags == Instruction::kDrains;
    return one.kind == Instruction::kCompute || only_waits || (one.bytes != 0 && one.flags == 0);
  };
  return !writes_any(record, later, record->input(0)) && std::all_of(record + 1, later, is_passive);
}

}  // namespace uma::ptx
