// A function between decoding and running: a graph of blocks, with registers that are only numbers.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ptx/code/instruction.h"

namespace uma::ptx {

struct BasicBlock {
  static constexpr int kNone = -1;

  std::vector<Instruction> code;  // if `taken` is a block, the last one is the guarded branch to it
  int taken = kNone;
  int next = kNone;

  std::array<int, 2> successors() const { return {taken, next}; }
};

struct VirtualRegister {
  Width width;
  bool is_temporary = false;  // it lives within one PTX instruction
  bool is_pinned = false;     // it lives for the whole function, and from one block to the next
};

struct Draft {
  std::vector<std::vector<int>> predecessors() const {
    std::vector<std::vector<int>> lists(blocks.size());
    for (int block = 0; block < std::ssize(blocks); ++block) {
      for (const int successor : blocks[block].successors()) {
        if (successor != BasicBlock::kNone) lists[successor].push_back(block);
      }
    }
    return lists;
  }

  std::vector<BasicBlock> blocks;  // the first is the entry, and no branch leads to it
  std::vector<VirtualRegister> registers;
  std::vector<Instruction> prologue;  // see Routine::restart
  Slot lane_numbers = kNoSlot;        // the one constant that differs between lanes
  // For some accesses, a form with two more inputs: a base that all lanes share, and a 32-bit index
  // of the element. Its address input is then only room to work in.
  std::unordered_map<Effect, Effect> indexed_forms;

  // In a checked program: what compares two whole registers, what records a strong read of one, and
  // the forms of the latter that take a bound as one more input.
  std::unordered_map<Compute, Test> comparisons;
  Effect recorded_poll = nullptr;
  EffectByTest recorded_waits{};
  // And what selects between its last two inputs by its first, and what records a weak read.
  std::unordered_set<Compute> selections;
  Effect recorded_weak_read = nullptr;
};

}  // namespace uma::ptx
