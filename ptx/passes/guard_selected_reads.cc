#include "ptx/passes/passes.h"
#include "ptx/passes/uses.h"

namespace uma::ptx {
namespace {

// `record` is followed by its load.
void guard(const Draft& draft, const std::vector<int>& read_counts, Position record, Position end) {
  const Instruction& load = record[1];
  if (record->guard != kNoSlot || load.output_count != 1 || read_counts[load.slots[0]] != 1) return;
  const Slot value = load.slots[0];
  const auto user = first_reader(record + 2, end, value);
  if (user == end || !draft.selections.contains(user->compute) || user->input(0) < 0 ||
      !may_move_to(record, user)) {
    return;
  }
  record->guard = user->input(0);
  record->is_guard_negated = user->input(2) == value;
  std::rotate(record, record + 1, user);
}

}  // namespace

void guard_selected_reads(Draft& draft) {
  if (draft.recorded_weak_read == nullptr) return;
  const std::vector<int> read_counts = count_reads(draft);
  for (BasicBlock& block : draft.blocks) {
    // Backwards, since a record moves down.
    for (auto one = block.code.end(); one != block.code.begin();) {
      if ((--one)->effect == draft.recorded_weak_read)
        guard(draft, read_counts, one, block.code.end());
    }
  }
}

}  // namespace uma::ptx
