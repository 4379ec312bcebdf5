// Linear scan. A register's interval is all the code from where it is first live to where it last
// is.
#include <algorithm>
#include <queue>
#include <utility>

#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

struct Life {
  bool is_used() const { return first <= last; }
  void include(uint32_t position) {
    first = std::min(first, position);
    last = std::max(last, position);
  }

  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  std::vector<int> readers;  // blocks that read a value from before them
  std::vector<int> writers;  // blocks that replace it
};

class Liveness {
 public:
  explicit Liveness(const Draft& draft)
      : lives(draft.registers.size()),
        predecessors_(draft.predecessors()),
        written_(draft.blocks.size(), -1),
        visited_(draft.blocks.size(), -1) {
    uint32_t position = 0;
    for (int block = 0; block < std::ssize(draft.blocks); ++block) {
      starts_.push_back(position++);
      for (const Instruction& instruction : draft.blocks[block].code)
        note(draft, instruction, block, position++);
      ends_.push_back(position++);
    }
    for (Slot slot = 0; slot < std::ssize(lives); ++slot) {
      if (draft.registers[slot].is_pinned) {
        lives[slot].include(0);
        lives[slot].include(position);
      } else {
        extend(slot);
      }
    }
  }

  std::vector<Life> lives;

 private:
  void note(const Draft& draft, const Instruction& instruction, int block, uint32_t position) {
    const auto ends_with = [block](const std::vector<int>& list) {
      return !list.empty() && list.back() == block;
    };
    const auto read = [&](Slot slot) {
      if (slot < 0) return;
      Life& life = lives[slot];
      life.include(position);
      if (!ends_with(life.writers) && !ends_with(life.readers)) life.readers.push_back(block);
    };
    read(instruction.guard);
    for (const Slot input : instruction.operands().subspan(instruction.output_count)) read(input);
    for (const Slot output : instruction.outputs()) {
      Life& life = lives[output];
      life.include(position);
      const bool replaces = instruction.guard == kNoSlot || draft.registers[output].is_temporary;
      if (replaces && !ends_with(life.writers)) life.writers.push_back(block);
    }
  }

  // Walks back from each reader until every path has met a writer.
  void extend(Slot slot) {
    Life& life = lives[slot];
    for (const int block : life.writers) written_[block] = slot;
    for (std::vector<int>& pending = life.readers; !pending.empty();) {
      const int block = pending.back();
      pending.pop_back();
      if (std::exchange(visited_[block], slot) == slot) continue;
      life.include(starts_[block]);
      for (const int predecessor : predecessors_[block]) {
        life.include(ends_[predecessor]);
        if (written_[predecessor] != slot) pending.push_back(predecessor);
      }
    }
  }

  std::vector<std::vector<int>> predecessors_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> ends_;
  // By block: the last register for which that was so.
  std::vector<Slot> written_;
  std::vector<Slot> visited_;
};

// Gives the registers of one width their offsets, from `frame_bytes` on.
void assign(const Draft& draft, const std::vector<Life>& lives, Width width,
            std::vector<Slot>& offsets, uint32_t& frame_bytes) {
  std::vector<Slot> order;
  for (Slot slot = 0; slot < std::ssize(lives); ++slot) {
    if (draft.registers[slot].width == width && lives[slot].is_used()) order.push_back(slot);
  }
  std::ranges::sort(order, {}, [&](Slot slot) { return lives[slot].first; });
  using Held = std::pair<uint32_t, Slot>;  // until when, and the offset
  std::priority_queue<Held, std::vector<Held>, std::greater<>> held;
  std::vector<Slot> free;
  for (const Slot slot : order) {
    for (; !held.empty() && held.top().first < lives[slot].first; held.pop())
      free.push_back(held.top().second);
    if (free.empty()) {
      free.push_back(static_cast<Slot>(frame_bytes));
      frame_bytes += register_bytes(width);
    }
    offsets[slot] = free.back();
    free.pop_back();
    held.emplace(lives[slot].last, offsets[slot]);
  }
}

}  // namespace

uint32_t allocate_registers(Draft& draft) {
  const Liveness liveness(draft);
  std::vector<Slot> offsets(draft.registers.size());
  uint32_t frame_bytes = 0;
  for (const Width width : {Width::k64, Width::k32, Width::kPredicate})
    assign(draft, liveness.lives, width, offsets, frame_bytes);
  const auto rewrite = [&](std::vector<Instruction>& code) {
    for (Instruction& instruction : code) {
      if (instruction.guard >= 0) instruction.guard = offsets[instruction.guard];
      for (Slot& slot : std::span(instruction.slots).first(instruction.slot_count)) {
        if (slot >= 0) slot = offsets[slot];
      }
    }
  };
  rewrite(draft.prologue);
  for (BasicBlock& block : draft.blocks) rewrite(block.code);
  return frame_bytes;
}

}  // namespace uma::ptx
