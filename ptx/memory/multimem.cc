// multimem.ld_reduce, multimem.st and multimem.red.
#include <fmt/core.h>

#include "ptx/memory/memory_opcodes.h"
#include "ptx/memory/ordering.h"
#include "ptx/memory/recording.h"
#include "ptx/memory/staging.h"
#include "ptx/memory/update.h"

namespace uma::ptx {
namespace {

struct MultimemForm : Layout {
  Request::Kind kind;
  Operation operation = Operation::kAdd;
};

void multimem(const Instruction& instruction, Warp& warp) {
  const auto& form = instruction.detail_as<MultimemForm>();
  const bool loads = form.kind == Request::kMultimemLoad;
  Resolved resolved;
  resolve(instruction, warp, !loads, resolved);
  if (const Lanes others = warp.active & ~resolved.multicast; others != 0) {
    const uint64_t address = address_of(instruction, warp, first_lane(others));
    throw_fault(
        Fault::kIllegalAddress, first_lane(others),
        fmt::format("illegal address: multimem needs a multicast address, which {:#x} is not: {}",
                    address, warp.core->memory.describe(address)));
  }
  Request request{.kind = form.kind,
                  .bytes = form.bytes,
                  .place = instruction.place,
                  .operation = form.operation,
                  .type = form.type.element()};
  if (loads) {
    request.result = expect_answer(instruction, warp, warp.active);
    return warp.await(submit_runs(warp, resolved, warp.active, request));
  }
  Staged staged;
  form.pack(&instruction.slots[1], warp, staged.bytes.data());
  request.source = staged.bytes.data();
  submit_runs(warp, resolved, warp.active, request);
  warp.note_progress();
}

void lower_multimem(Builder& b) {
  constexpr std::array kKinds{Request::kMultimemLoad, Request::kMultimemStore,
                              Request::kMultimemReduce};
  const Request::Kind kind = kKinds[b.choose({"ld_reduce", "st", "red"})];
  const Ordering ordering(b);
  const Space space = b.take_space();
  // The switch adds narrow types in f32, which is as precise as any that can be asked for.
  b.take_all_starting_with("acc::");
  MultimemForm form{Layout(b), kind};
  check::Event event =
      ordering.event(kind == Request::kMultimemLoad ? check::Kind::kRead : check::Kind::kWrite);
  event.flags |= Journal::kMultimem;
  if (kind != Request::kMultimemStore) {
    const Update update(b, form.type);
    form.operation = update.operation;
    if (form.operation > Operation::kMax || (form.type.is_integer() && form.type.bits < 32))
      b.fail_unimplemented();
    // What a load gives is no one copy's value.
    event.operation = kind == Request::kMultimemLoad ? check::Operation::kOther : update.recorded();
  }
  if (kind == Request::kMultimemReduce) event.flags |= check::kAtomic | check::kUpdate;
  ordering.emit_before(b);
  if (kind == Request::kMultimemLoad) {
    const Address address = b.address(1, space);
    const Values outputs = b.out_vector(0, form.type, form.count);
    const RecordedRead read(b, address, outputs);
    if (!ordering.is_strong) record_before(b, event, form, address);
    emit_access(b, multimem, form, address, outputs, {}, ordering.flags());
    if (ordering.is_strong) read.emit(event, form);
  } else {
    const Address address = b.address(0, space);
    const Values inputs = b.in_vector(1, form.type, form.count);
    record_before(b, event, form, address, inputs);
    emit_access(b, multimem, form, address, {}, inputs, ordering.flags() | Instruction::kDrains);
  }
  ordering.emit_after(b);
}

}  // namespace

Opcodes multimem_opcodes() { return {{"multimem", lower_multimem}}; }

}  // namespace uma::ptx
