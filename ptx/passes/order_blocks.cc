#include <algorithm>
#include <utility>

#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

// Of two successors, the one in fewer loops is visited first, and so comes last.
std::vector<int> reverse_postorder(const std::vector<BasicBlock>& blocks,
                                   const std::vector<int>& loop_depth) {
  std::vector<int> order;
  std::vector<bool> seen(blocks.size());
  std::vector<std::pair<int, size_t>> stack{{0, 0}};
  seen[0] = true;
  while (!stack.empty()) {
    const auto [block, turn] = stack.back();
    std::array<int, 2> successors = blocks[block].successors();
    if (turn == successors.size()) {
      order.push_back(block);
      stack.pop_back();
      continue;
    }
    ++stack.back().second;
    if (std::ranges::min(successors) >= 0 && loop_depth[successors[1]] < loop_depth[successors[0]])
      std::swap(successors[0], successors[1]);
    if (const int successor = successors[turn]; successor >= 0 && !seen[successor]) {
      seen[successor] = true;
      stack.emplace_back(successor, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

void rearrange(std::vector<BasicBlock>& blocks, const std::vector<int>& order) {
  std::vector<int> position(blocks.size());
  for (size_t index = 0; index < order.size(); ++index)
    position[order[index]] = static_cast<int>(index);
  std::vector<BasicBlock> arranged;
  arranged.reserve(order.size());
  for (const int old : order) {
    BasicBlock& block = arranged.emplace_back(std::move(blocks[old]));
    if (block.taken >= 0) block.taken = position[block.taken];
    if (block.next >= 0) block.next = position[block.next];
  }
  blocks = std::move(arranged);
}

// For blocks in reverse postorder, where an edge that does not go forward closes a loop.
std::vector<int> find_loop_depths(const Draft& draft) {
  const std::vector<std::vector<int>> predecessors = draft.predecessors();
  std::vector<int> depth(predecessors.size());
  std::vector<int> last_header(predecessors.size(), -1);
  for (int header = 0; header < std::ssize(predecessors); ++header) {
    for (std::vector<int> pending = predecessors[header]; !pending.empty();) {
      const int block = pending.back();
      pending.pop_back();
      if (block < header || std::exchange(last_header[block], header) == header) continue;
      ++depth[block];
      pending.insert(pending.end(), predecessors[block].begin(), predecessors[block].end());
    }
  }
  return depth;
}

}  // namespace

void order_blocks(Draft& draft) {
  rearrange(draft.blocks, reverse_postorder(draft.blocks, std::vector<int>(draft.blocks.size())));
  rearrange(draft.blocks, reverse_postorder(draft.blocks, find_loop_depths(draft)));
}

}  // namespace uma::ptx
