// Appends instructions to a draft, and makes the registers and constants that they use.
#pragma once

#include <map>

#include "ptx/code/draft.h"
#include "ptx/emit/lanewise.h"

namespace uma::ptx {

struct Value {
  Slot slot;
  Width width;
};
using Values = std::vector<Value>;

constexpr Width width_of(Type type) {
  return type == kPredicate ? Width::kPredicate : (type.bytes() > 4 ? Width::k64 : Width::k32);
}

// Results go to new temporary registers, for all lanes. Only assign() and effect() obey the guard.
class Emitter {
 public:
  explicit Emitter(Routine& routine);

  [[noreturn]] void fail(std::string_view sentence) const;

  Value constant(uint64_t bits, Width width = Width::k32);
  // 0 to 31.
  Value lane_numbers();
  Value new_register(Width width, bool is_temporary = true);

  // See lanewise.h. The first is also compiled for wide vectors; use the second for what is rare.
  template <class Lambda, std::same_as<Value>... Inputs>
  Value compute(Lambda /*lambda*/, Inputs... inputs) {
    using Form = Lanewise<Lambda>;
    return compute_as(arch::widest<&Form::run>(), Form::kResult, Form::kInputs, {inputs...});
  }
  template <class Lambda, std::same_as<Value>... Inputs>
  Value compute_slowly(Lambda /*lambda*/, Inputs... inputs) {
    using Form = Lanewise<Lambda>;
    return compute_as(&Form::run, Form::kResult, Form::kInputs, {inputs...});
  }
  // The same value in every lane: what `Lambda(const Warp&, immediate)` returns.
  template <class Lambda>
  Value query(Lambda /*lambda*/, int64_t immediate = 0, uint8_t flags = 0) {
    using Result = std::invoke_result_t<Lambda, const Warp&, int64_t>;
    const Value value =
        compute_as(arch::widest<&broadcast<Lambda, Result>>(), kWidthOf<Result>, {}, {});
    last().immediate = immediate;
    last().flags = flags;
    return value;
  }
  Value compute_as(Compute handler, Width result, std::span<const Width> widths,
                   std::initializer_list<Value> inputs);

  // It uses `value` up.
  void assign(Value destination, Value value);
  Value copy(Value value);
  // To 32 bits from fewer, or to 64. Each does nothing if there is nothing to do.
  Value extend(Value value, Type type);
  Value widen(Value value, bool is_signed);
  Value narrow(Value value);
  Value negate(Value predicate);

  Instruction& effect(Effect handler, const Values& outputs, const Values& inputs,
                      uint8_t flags = 0);
  void offer_indexed_form(Effect plain, Effect indexed) { draft_.indexed_forms[plain] = indexed; }
  void offer_wait_forms(Effect poll, const EffectByTest& waits) {
    draft_.recorded_poll = poll;
    draft_.recorded_waits = waits;
  }
  // Of the last instruction.
  void note_comparison(Test test) { draft_.comparisons[last().compute] = test; }
  void note_selection() { draft_.selections.insert(last().compute); }
  void note_weak_read() { draft_.recorded_weak_read = last().effect; }
  // The next instruction waits for all that the warp has in flight.
  void drain();
  Instruction& last() { return draft_.blocks.back().code.back(); }
  // For an instruction's detail.
  template <class T>
  const T* keep(T detail) {
    const auto kept = std::make_shared<const T>(std::move(detail));
    routine_.details.push_back(kept);
    return kept.get();
  }

 protected:
  Instruction& append(Instruction::Kind kind);
  void apply_guard(Instruction& instruction) const;
  // Gives the routine its constants.
  void finish_constants();

  Routine& routine_;
  Draft draft_;
  uint32_t line_ = 0;
  const SourcePlace* place_ = nullptr;
  Slot guard_ = kNoSlot;
  bool is_guard_negated_ = false;

 private:
  template <class Lambda, class Result>
  static void broadcast(const Instruction& instruction, const Warp& warp, std::byte* result) {
    const Result value = Lambda{}(warp, instruction.immediate);
    if constexpr (std::is_same_v<Result, Mask>) {
      *reinterpret_cast<Mask*>(result) = value;
    } else {
      UMA_INDEPENDENT_ITERATIONS
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        reinterpret_cast<Result*>(result)[lane] = value;
    }
  }
  Slot take_constant(Width width);

  std::map<std::pair<uint64_t, Width>, Slot> constants_;
  uint32_t constant_bytes_ = 0;
};

}  // namespace uma::ptx
