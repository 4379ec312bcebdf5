#include "ptx/memory/recording.h"

#include "ptx/warp/journal.h"

namespace uma::ptx {
namespace {

struct RecordedForm : Layout {
  check::Event model;
};

Addresses addresses_of(const Instruction& instruction, const Warp& warp) {
  return {warp.read<uint64_t>(instruction.input(0)), static_cast<uint64_t>(instruction.immediate),
          instruction.bytes};
}

// Its inputs are the address, and perhaps the values.
void record_access(const Instruction& instruction, Warp& warp) {
  const auto& form = instruction.detail_as<RecordedForm>();
  const Addresses addresses = addresses_of(instruction, warp);
  // A weak write's value matters only if it is of one word.
  const bool needs_values =
      instruction.slot_count > 1 &&
      (form.model.has(check::kAtomic) ||
       addresses[first_lane(warp.active)] == addresses[std::bit_width(warp.active) - 1]);
  Staged staged;
  if (needs_values) form.pack(&instruction.slots[1], warp, staged.bytes.data());
  warp.core->journal->add_lanes(warp, form.model, addresses, warp.active,
                                needs_values ? staged.bytes.data() : nullptr);
}

void record_weak_read(const Instruction& instruction, Warp& warp) {
  warp.core->journal->add_lanes(warp, instruction.detail_as<RecordedForm>().model,
                                addresses_of(instruction, warp), warp.active);
}

// Its inputs are the address, the word that was read and, for a wait, the bound.
void record_word(const Instruction& instruction, Warp& warp, std::optional<Test> test) {
  const auto& form = instruction.detail_as<RecordedForm>();
  Staged values;
  Staged bounds;
  form.pack(&instruction.slots[1], warp, values.bytes.data());
  if (test) form.pack(&instruction.slots[2], warp, bounds.bytes.data());
  const Journal::Wait wait{test.value_or(Test::kEqual), bounds.bytes.data()};
  warp.core->journal->add_lanes(warp, form.model, addresses_of(instruction, warp), warp.active,
                                values.bytes.data(), test ? &wait : nullptr);
}

void record_poll(const Instruction& instruction, Warp& warp) { record_word(instruction, warp, {}); }

template <Test kTest>
void record_wait(const Instruction& instruction, Warp& warp) {
  record_word(instruction, warp, kTest);
}

}  // namespace

void record_before(Builder& b, const check::Event& model, const Layout& layout, Address address,
                   const Values& operands) {
  if (!b.is_recorded()) return;
  const bool writes = model.kind == check::Kind::kWrite;
  emit_access(b, writes ? record_access : record_weak_read, RecordedForm{layout, model}, address,
              {}, operands, writes ? Instruction::kDrains : 0);
  if (!writes) b.note_weak_read();
}

RecordedRead::RecordedRead(Builder& b, Address address, const Values& outputs)
    : b_(b), address_(address) {
  if (!b.is_recorded()) return;
  outputs_ = outputs;
  if (std::ranges::count(outputs, address.base.slot, &Value::slot) != 0)
    address_.base = b.copy(address.base);
}

void RecordedRead::emit(const check::Event& model, const Layout& layout) const {
  if (!b_.is_recorded()) return;
  using enum Test;
  b_.offer_wait_forms(record_poll, {record_wait<kEqual>, record_wait<kBelow>, record_wait<kAbove>,
                                    record_wait<kSignedBelow>, record_wait<kSignedAbove>});
  const bool may_wait = outputs_.size() == 1 &&
                        layout.bytes == register_bytes(outputs_[0].width) / kWarpSize &&
                        !model.has(check::kUpdate | Journal::kMultimem);
  emit_access(b_, may_wait ? record_poll : record_access, RecordedForm{layout, model}, address_, {},
              outputs_, 0);
}

void record_event(Builder& b, const check::Event& model) {
  if (!b.is_recorded()) return;
  const auto record = [](const Instruction& instruction, Warp& warp) {
    const auto& event = instruction.detail_as<check::Event>();
    Journal& journal = *warp.core->journal;
    event.kind == check::Kind::kScopedFence ? journal.add_fence(warp, event)
                                            : journal.add(warp, event);
  };
  b.effect(record, {}, {}).detail = b.keep(model);
}

}  // namespace uma::ptx
