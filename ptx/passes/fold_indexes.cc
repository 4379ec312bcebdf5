#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

// A register that is known to hold base + index * scale, within one block.
struct Indexed {
  Slot base = kNoSlot;  // none if it is only the product
  Slot index = kNoSlot;
  uint32_t index_writes = 0;  // how often that had been written by then
  int64_t scale = 0;
  uint8_t flags = 0;
  const BasicBlock* block = nullptr;
};

// By register: whether the prologue gives all lanes the same value.
std::vector<bool> find_uniform(const Draft& draft) {
  std::vector<bool> uniform(draft.registers.size());
  for (const Instruction& instruction : draft.prologue) {
    uniform[instruction.slots[0]] = std::ranges::all_of(
        instruction.operands().subspan(1),
        [&](Slot slot) { return slot < 0 ? slot != draft.lane_numbers : uniform[slot]; });
  }
  return uniform;
}

}  // namespace

void fold_indexes(Draft& draft) {
  const std::vector<bool> uniform = find_uniform(draft);
  std::vector<Indexed> known(draft.registers.size());
  std::vector<uint32_t> writes(draft.registers.size());
  const auto scratch = static_cast<Slot>(draft.registers.size());
  draft.registers.push_back({Width::k64});
  for (BasicBlock& block : draft.blocks) {
    const auto look_up = [&](Slot slot) {
      const bool holds = slot >= 0 && known[slot].block == &block &&
                         known[slot].index_writes == writes[known[slot].index];
      return holds ? known[slot] : Indexed{};
    };
    for (Instruction& instruction : block.code) {
      Indexed result;
      if (const auto form = draft.indexed_forms.find(instruction.effect);
          form != draft.indexed_forms.end()) {
        const Indexed address = look_up(instruction.input(0));
        if (address.base != kNoSlot && address.scale == instruction.bytes) {
          instruction.effect = form->second;
          instruction.flags |= address.flags;
          instruction.slots[instruction.output_count] = scratch;
          instruction.slots[instruction.slot_count++] = address.base;
          instruction.slots[instruction.slot_count++] = address.index;
          draft.registers[scratch].is_pinned = true;
        }
      } else if (instruction.is_simple && instruction.has(Instruction::kScales)) {
        const Slot index = instruction.input(0);
        const auto flags = static_cast<uint8_t>(instruction.flags & Instruction::kSignedIndex);
        if (index >= 0)
          result = {kNoSlot, index, writes[index], instruction.immediate, flags, &block};
      } else if (instruction.is_simple && instruction.has(Instruction::kAdds)) {
        for (size_t side = 0; side < 2; ++side) {
          const Slot base = instruction.input(side);
          const Indexed product = look_up(instruction.input(1 - side));
          if (base < 0 || !uniform[base] || product.base != kNoSlot) continue;
          result = product;
          result.base = base;
        }
      }
      for (const Slot output : instruction.outputs()) {
        ++writes[output];
        known[output] = result;
      }
    }
  }
}

}  // namespace uma::ptx
