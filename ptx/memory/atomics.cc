// atom and red.
#include <cstring>

#include "ptx/memory/memory_opcodes.h"
#include "ptx/memory/ordering.h"
#include "ptx/memory/recording.h"
#include "ptx/memory/staging.h"
#include "ptx/memory/update.h"

namespace uma::ptx {
namespace {

struct AtomicForm : Layout {
  Update update;
};

// Its inputs are the address, the operand and, for a compare-and-exchange, what it expects.
class AtomicRun {
 public:
  AtomicRun(const Instruction& instruction, Warp& warp)
      : instruction_(instruction), warp_(warp), form_(instruction.detail_as<AtomicForm>()) {
    const Slot* operand = &instruction.slots[instruction.output_count + 1];
    form_.pack(operand, warp, operands_.bytes.data());
    if (compares()) form_.pack(operand + (form_.bytes + 7) / 8, warp, expected_.bytes.data());
    resolve_each(instruction, warp, true, resolved_);
  }

  void run() {
    if (resolved_.multicast != 0) reduce_into_copies();
    const bool has_request = warp_.core->memory.has_atomic(form_.update.operation, form_.type);
    const Lanes requested = has_request ? resolved_.remote : 0;
    if (requested != 0) request(requested);
    if (const Lanes rest = warp_.active & ~(requested | resolved_.multicast); rest != 0)
      apply(rest);
  }

 private:
  bool compares() const { return form_.update.operation == Operation::kCompareExchange; }
  const std::byte* bytes_of(const Staged& staged, size_t lane) const {
    return &staged.bytes[lane * form_.bytes];
  }
  Word word_of(const Staged& staged, unsigned lane) const {
    Word word = 0;
    std::memcpy(&word, bytes_of(staged, lane), sizeof word);
    return word & (~Word{0} >> (128 - 8 * form_.bytes));
  }

  void reduce_into_copies() {
    if (instruction_.output_count != 0 || form_.update.operation > Operation::kMax) {
      throw_fault(Fault::kIllegalAddress, first_lane(resolved_.multicast),
                  "illegal address: an atomic on a multicast address has no one old value; use "
                  "multimem.red");
    }
    submit_runs(warp_, resolved_, resolved_.multicast,
                {Request::kMultimemReduce, 0, form_.bytes, instruction_.place, nullptr,
                 operands_.bytes.data(), nullptr, form_.update.operation, form_.type});
    warp_.note_progress();
  }

  void request(Lanes lanes) {
    std::byte* answer =
        instruction_.output_count != 0 ? expect_answer(instruction_, warp_, lanes) : nullptr;
    for (const size_t lane : EachLane{lanes}) {
      const Batch batch = warp_.core->submit(
          warp_, lane,
          {Request::kAtomic, reinterpret_cast<uint64_t>(resolved_.pointers[lane]), form_.bytes,
           instruction_.place, answer != nullptr ? answer + lane * form_.bytes : nullptr,
           bytes_of(operands_, lane), bytes_of(expected_, lane), form_.update.operation,
           form_.type});
      if (answer != nullptr) warp_.await(batch);
    }
    if (answer == nullptr) warp_.note_progress();
  }

  void apply(Lanes lanes) {
    const Update& update = form_.update;
    Staged olds;
    Lanes shared = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      shared |= address_of(instruction_, warp_, lane) >= kSharedWindow ? kLaneBit[lane] : 0;
    bool has_changed = update.apply_directly({lanes & ~resolved_.remote, resolved_.pointers.data(),
                                              operands_.bytes.data(), expected_.bytes.data(),
                                              olds.bytes.data(), (lanes & ~shared) == 0});
    for (const size_t lane : EachLane{lanes & resolved_.remote}) {
      const Word operand = word_of(operands_, lane);
      const Word expected = compares() ? word_of(expected_, lane) : 0;
      const Word old = update.apply_remotely(
          warp_, lane, reinterpret_cast<uint64_t>(resolved_.pointers[lane]), operand, expected);
      has_changed = has_changed || update.apply(old, operand, expected) != old;
      std::memcpy(&olds.bytes[lane * form_.bytes], &old, form_.bytes);
    }
    if (has_changed) {
      if (instruction_.output_count != 0)
        form_.unpack(instruction_.slots.data(), warp_, olds.bytes.data(), lanes);
      return warp_.note_progress();
    }
    warp_.watch.give_up();
    deliver(instruction_, warp_, olds.bytes.data(), lanes,
            address_of(instruction_, warp_, first_lane(lanes)));
  }

  const Instruction& instruction_;
  Warp& warp_;
  const AtomicForm& form_;
  Resolved resolved_;
  Staged operands_;
  Staged expected_;
};

// A vector's elements are atomic one by one.
template <bool kReturnsOld>
void lower_atomic(Builder& b) {
  const Ordering ordering(b);
  const Space space = b.take_space();
  const Layout whole(b);
  const AtomicForm form{Layout(b, whole.type, 1), Update(b, whole.type)};
  const bool compares = form.update.operation == Operation::kCompareExchange;
  if (whole.type.bits < 16 || (whole.count > 1 && whole.type.is_integer())) b.fail_unimplemented();
  const size_t first = kReturnsOld ? 1 : 0;
  Address address = b.address(first, space);
  const Values outputs = kReturnsOld ? b.out_vector(0, whole.type, whole.count) : Values{};
  Values inputs = b.in_vector(first + (compares ? 2 : 1), whole.type, whole.count);
  if (compares)
    std::ranges::copy(b.in_vector(first + 1, whole.type, 1), std::back_inserter(inputs));
  check::Event write = ordering.event(check::Kind::kWrite, check::Scope::kGpu);
  check::Event read = ordering.event(check::Kind::kRead, check::Scope::kGpu);
  write.operation = form.update.recorded();
  write.flags |= check::kAtomic | check::kUpdate;
  read.flags |= check::kAtomic | check::kUpdate;
  ordering.emit_before(b);
  for (unsigned index = 0; index < whole.count; ++index, address.offset += form.bytes) {
    const auto part = [&](const Values& all) {
      return whole.count == 1 || all.empty() ? all : Values{all[index]};
    };
    record_before(b, write, form, address, part(inputs));
    const RecordedRead old(b, address, part(outputs));
    emit_access(
        b, [](const Instruction& self, Warp& warp) { AtomicRun(self, warp).run(); }, form, address,
        part(outputs), part(inputs), Instruction::kOrdered | Instruction::kDrains);
    if (kReturnsOld) old.emit(read, form);
  }
  ordering.emit_after(b);
}

}  // namespace

Opcodes atomic_opcodes() { return {{"atom", lower_atomic<true>}, {"red", lower_atomic<false>}}; }

}  // namespace uma::ptx
