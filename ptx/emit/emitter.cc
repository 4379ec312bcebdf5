#include "ptx/emit/emitter.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/bytes.h"
#include "ptx/syntax/declaration.h"

namespace uma::ptx {
namespace {

constexpr uint32_t kMaxConstantBytes = 64 * kMiB;

}  // namespace

Emitter::Emitter(Routine& routine) : routine_(routine), line_(routine.function->line) {
  draft_.blocks.emplace_back();
}

void Emitter::fail(std::string_view sentence) const {
  throw_error(routine_.module->name, line_, sentence);
}

Slot Emitter::take_constant(Width width) {
  constant_bytes_ += round_up(register_bytes(width), sizeof(RegisterLine));
  if (constant_bytes_ > kMaxConstantBytes) fail("the function has too many constants");
  return -static_cast<Slot>(constant_bytes_);
}

Value Emitter::constant(uint64_t bits, Width width) {
  if (width != Width::k64) bits = static_cast<uint32_t>(bits);
  const auto [entry, is_new] = constants_.try_emplace({bits, width});
  if (is_new) entry->second = take_constant(width);
  return {entry->second, width};
}

Value Emitter::lane_numbers() {
  if (draft_.lane_numbers == kNoSlot) draft_.lane_numbers = take_constant(Width::k32);
  return {draft_.lane_numbers, Width::k32};
}

void Emitter::finish_constants() {
  routine_.constants.assign(constant_bytes_ / sizeof(RegisterLine), {});
  std::byte* end = reinterpret_cast<std::byte*>(routine_.constants.data()) + constant_bytes_;
  for (const auto& [key, slot] : constants_) {
    const auto [bits, width] = key;
    if (width == Width::k64) {
      std::fill_n(reinterpret_cast<uint64_t*>(end + slot), kWarpSize, bits);
    } else {
      std::fill_n(reinterpret_cast<uint32_t*>(end + slot), register_bytes(width) / 4, bits);
    }
  }
  if (draft_.lane_numbers == kNoSlot) return;
  auto* numbers = reinterpret_cast<uint32_t*>(end + draft_.lane_numbers);
  std::iota(numbers, numbers + kWarpSize, 0);
}

Value Emitter::new_register(Width width, bool is_temporary) {
  if (draft_.registers.size() == kMaxRegisters)
    fail(fmt::format("a function may have {} registers", kMaxRegisters));
  draft_.registers.push_back({width, is_temporary});
  return {static_cast<Slot>(draft_.registers.size() - 1), width};
}

Instruction& Emitter::append(Instruction::Kind kind) {
  return draft_.blocks.back().code.emplace_back(Instruction{.kind = kind, .place = place_});
}

void Emitter::apply_guard(Instruction& instruction) const {
  instruction.guard = guard_;
  instruction.is_guard_negated = is_guard_negated_;
  instruction.is_simple = instruction.kind == Instruction::kCompute && guard_ == kNoSlot;
}

Value Emitter::compute_as(Compute handler, Width result, std::span<const Width> widths,
                          std::initializer_list<Value> inputs) {
  if (!std::ranges::equal(widths, inputs, {}, {}, &Value::width))
    fail("this instruction is not implemented for that type");
  const Value output = new_register(result);
  Instruction& instruction = append(Instruction::kCompute);
  instruction.compute = handler;
  instruction.is_simple = true;
  instruction.width = result;
  instruction.output_count = 1;
  instruction.slots[instruction.slot_count++] = output.slot;
  for (const Value input : inputs) instruction.slots[instruction.slot_count++] = input.slot;
  return output;
}

Value Emitter::copy(Value value) {
  if (value.width == Width::kPredicate) return compute_slowly([](Mask a) { return a; }, value);
  return value.width == Width::k32 ? compute([](uint32_t a) { return a; }, value)
                                   : compute([](uint64_t a) { return a; }, value);
}

// Usually the value was made just now, and can be made in its destination instead.
void Emitter::assign(Value destination, Value value) {
  if (destination.width != value.width) fail("the destination does not have the result's size");
  const std::vector<Instruction>& code = draft_.blocks.back().code;
  if (code.empty() || !code.back().is_simple || code.back().slots[0] != value.slot ||
      !draft_.registers[value.slot].is_temporary) {
    copy(value);
  }
  last().slots[0] = destination.slot;
  apply_guard(last());
}

Value Emitter::extend(Value value, Type type) {
  if (type.bytes() >= 4 || type == kPredicate) return value;
  const Value unused = constant(32 - 8 * type.bytes());
  return type.is_signed()
             ? compute([](uint32_t a, uint32_t n) { return static_cast<int32_t>(a << n) >> n; },
                       value, unused)
             : compute([](uint32_t a, uint32_t n) { return a << n >> n; }, value, unused);
}

Value Emitter::widen(Value value, bool is_signed) {
  if (value.width == Width::k64) return value;
  return is_signed ? compute([](int32_t a) -> int64_t { return a; }, value)
                   : compute([](uint32_t a) -> uint64_t { return a; }, value);
}

Value Emitter::narrow(Value value) {
  if (value.width == Width::k32) return value;
  return compute([](uint64_t a) { return static_cast<uint32_t>(a); }, value);
}

Value Emitter::negate(Value predicate) {
  return compute_slowly([](Mask a) { return Mask{~a.bits}; }, predicate);
}

Instruction& Emitter::effect(Effect handler, const Values& outputs, const Values& inputs,
                             uint8_t flags) {
  if (outputs.size() + inputs.size() > Instruction::kMaxSlots) fail("there are too many operands");
  Instruction& instruction = append(Instruction::kEffect);
  instruction.effect = handler;
  instruction.flags = flags;
  for (const Value output : outputs) instruction.slots[instruction.slot_count++] = output.slot;
  instruction.output_count = instruction.slot_count;
  for (const Value input : inputs) instruction.slots[instruction.slot_count++] = input.slot;
  apply_guard(instruction);
  return instruction;
}

void Emitter::drain() {
  effect([](const Instruction&, Warp&) {}, {}, {}, Instruction::kDrains);
}

}  // namespace uma::ptx
