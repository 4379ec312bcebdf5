#include <optional>

#include "ptx/passes/passes.h"
#include "ptx/passes/uses.h"

namespace uma::ptx {
namespace {

struct Match {
  Position record;
  Position comparison;
  Slot bound;
  Test test;
  bool must_move;  // the bound is computed after the read
};

Test mirrored(Test test) {
  if (test == Test::kEqual) return test;
  return test == Test::kBelow ? Test::kAbove : Test::kSignedAbove;
}

std::optional<Match> match(const Draft& draft, Position record, Position end) {
  const Slot value = record->input(1);
  const auto user = first_reader(record + 1, end, value);
  if (user == end || user->guard != record->guard || writes_any(record, user, value) ||
      writes_any(record, user, record->guard)) {
    return std::nullopt;
  }
  const auto known = draft.comparisons.find(user->compute);
  if (known == draft.comparisons.end()) return std::nullopt;
  const bool is_first = user->input(0) == value;
  const Slot bound = user->input(is_first ? 1 : 0);
  const bool must_move = writes_any(record, user, bound);
  if (must_move && !may_move_to(record, user)) return std::nullopt;
  return Match{record, user, bound, is_first ? known->second : mirrored(known->second), must_move};
}

template <class Visit>
void for_each_match(Draft& draft, const Visit& visit) {
  for (BasicBlock& block : draft.blocks) {
    for (auto one = block.code.begin(); one != block.code.end(); ++one) {
      if (one->effect != draft.recorded_poll) continue;
      if (const auto found = match(draft, one, block.code.end())) visit(*found);
    }
  }
}

}  // namespace

void find_waits(Draft& draft) {
  if (draft.recorded_poll == nullptr) return;
  std::vector<int> other_reads = count_reads(draft);
  for_each_match(draft, [&](const Match& found) { other_reads[found.record->input(1)] -= 2; });
  for_each_match(draft, [&](const Match& found) {
    Instruction& record = *found.record;
    if (other_reads[record.input(1)] != 0) return;
    record.effect = draft.recorded_waits[static_cast<size_t>(found.test)];
    record.slots[record.slot_count++] = found.bound;
    if (found.must_move) std::rotate(found.record, found.record + 1, found.comparison);
  });
}

}  // namespace uma::ptx
