// Each pass alone, on drafts that are made by hand or at random.
#include "ptx/passes/passes.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace uma::ptx {
namespace {

Instruction compute_of(Slot output, std::initializer_list<Slot> inputs, uint8_t flags = 0) {
  Instruction instruction{
      .slots = {output}, .is_simple = true, .flags = flags, .output_count = 1, .slot_count = 1};
  for (const Slot input : inputs) instruction.slots[instruction.slot_count++] = input;
  return instruction;
}

// Its first instruction's immediate is its name.
BasicBlock block_of(int64_t name, int taken, int next) {
  BasicBlock block{{{.kind = Instruction::kEffect, .immediate = name}}, taken, next};
  if (taken != BasicBlock::kNone)
    block.code.push_back({.guard = -64, .kind = Instruction::kBranch});
  return block;
}

TEST(PtxPasses, OrderPutsALoopsExitAfterItsBodyAndDropsTheUnreached) {
  Draft draft{{block_of(0, -1, 3), block_of(1, -1, -1), block_of(2, -1, 1), block_of(3, 4, 1),
               block_of(4, -1, 3)}};
  order_blocks(draft);
  std::vector<int64_t> names;
  names.reserve(draft.blocks.size());
  for (const BasicBlock& block : draft.blocks) names.push_back(block.code[0].immediate);
  EXPECT_EQ(names, (std::vector<int64_t>{0, 3, 4, 1}));
}

TEST(PtxPasses, FlatteningFallsThroughWhereItCan) {
  const std::vector<Instruction> code =
      flatten({{block_of(0, 1, 2), block_of(1, -1, 0), block_of(2, -1, -1)}});
  ASSERT_EQ(code.size(), 5);
  EXPECT_TRUE(code[1].is_guard_negated);
  EXPECT_EQ(code[1].immediate, 3);
  EXPECT_EQ(code[3].immediate, -3);
}

TEST(PtxPasses, HoistingTakesOnlyWhatIsWrittenOnceFromInvariants) {
  Draft draft{{{{compute_of(0, {-64}), compute_of(1, {}, Instruction::kVaries), compute_of(2, {0}),
                 compute_of(3, {1, 2}), compute_of(4, {0}), compute_of(4, {2})}}},
              std::vector<VirtualRegister>(5, {Width::k32})};
  hoist_invariants(draft);
  ASSERT_EQ(draft.prologue.size(), 2);
  EXPECT_EQ(draft.prologue[1].slots[0], 2);
  EXPECT_EQ(draft.blocks[0].code.size(), 4);
}

TEST(PtxPasses, OnlyABranchThatDependsOnAVolatileLoadWatches) {
  const auto branch_on = [](Slot guard) {
    return Instruction{.guard = guard, .kind = Instruction::kBranch};
  };
  Draft draft{{{{compute_of(2, {1}), compute_of(3, {3}), branch_on(3)}},
               {{compute_of(0, {}, Instruction::kOrdered), compute_of(1, {0, 1}), branch_on(2)}}},
              std::vector<VirtualRegister>(4, {Width::k32})};
  mark_watchers(draft);
  EXPECT_FALSE(draft.blocks[0].code.back().has(Instruction::kWatches));
  EXPECT_TRUE(draft.blocks[1].code.back().has(Instruction::kWatches));
}

TEST(PtxPasses, FoldingAnIndexLeavesItsAddressUnused) {
  const Effect plain = [](const Instruction&, Warp&) { std::abort(); };
  const Effect indexed = [](const Instruction&, Warp&) {};
  Instruction product = compute_of(2, {1}, Instruction::kScales);
  product.immediate = 4;
  const Instruction access{
      .slots = {3}, .kind = Instruction::kEffect, .slot_count = 1, .bytes = 4, .effect = plain};
  for (const Slot source : {-64, -128}) {
    Draft draft{{{{product, compute_of(3, {0, 2}, Instruction::kAdds), access}}},
                std::vector<VirtualRegister>(4, {Width::k64}),
                {compute_of(0, {source})},
                -128,
                {{plain, indexed}}};
    fold_indexes(draft);
    drop_unused(draft);
    // A base that differs between lanes is not folded.
    EXPECT_EQ(draft.blocks[0].code.size(), source == -64 ? 1 : 3);
    EXPECT_EQ(draft.blocks[0].code.back().effect, source == -64 ? indexed : plain);
  }
}

// All that the instructions read on a seeded walk, in which each writes a value of its own.
std::vector<int> readings_of(const Draft& draft, uint32_t seed) {
  std::mt19937 random(seed);
  std::map<Slot, int> registers;
  std::vector<int> readings;
  for (int block = 0, step = 0; step < 400;) {
    for (const Instruction& instruction : draft.blocks[block].code) {
      for (const Slot input : instruction.operands().subspan(1))
        readings.push_back(registers[input]);
      ++step;
      if (instruction.guard == kNoSlot || random() % 2 == 0) registers[instruction.slots[0]] = step;
    }
    block = draft.blocks[block].successors()[random() % 2];
  }
  return readings;
}

TEST(PtxPasses, AllocationNeverSharesRegistersThatAreLiveTogether) {
  constexpr Slot kRegisters = 24;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto any = [&](int count) { return static_cast<int>(random() % count); };
    Draft draft{std::vector<BasicBlock>(8), std::vector<VirtualRegister>(kRegisters, {Width::k32})};
    for (Slot slot = 0; slot < kRegisters; ++slot)
      draft.blocks[0].code.push_back(compute_of(slot, {}));
    for (BasicBlock& block : draft.blocks) {
      block.taken = 1 + any(7);
      block.next = 1 + any(7);
      for (int count = 0; count < 3; ++count) {
        block.code.push_back(compute_of(any(kRegisters), {any(kRegisters)}));
        if (any(4) == 0) block.code.back().guard = -64;
      }
    }
    const std::vector<int> before = readings_of(draft, seed);
    allocate_registers(draft);
    ASSERT_EQ(readings_of(draft, seed), before) << "seed " << seed;
  }
}

TEST(PtxPasses, AllocationFitsALongChainInTwoRegisters) {
  Draft draft{{{{compute_of(0, {})}}}, std::vector<VirtualRegister>(35'000, {Width::k64})};
  for (Slot slot = 1; slot < 35'000; ++slot)
    draft.blocks[0].code.push_back(compute_of(slot, {slot - 1}));
  EXPECT_EQ(allocate_registers(draft), 2 * register_bytes(Width::k64));
}

}  // namespace
}  // namespace uma::ptx
