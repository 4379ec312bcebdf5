// The part of Builder that turns an instruction's operands into values.
#include <fmt/core.h>

#include "ptx/emit/builder.h"
#include "ptx/warp/core.h"

namespace uma::ptx {

const Operand& Builder::operand(size_t index) const {
  if (index >= operand_count())
    fail(fmt::format("{} needs more operands", quoted(statement_->name)));
  return statement_->operands[index];
}

uint64_t Builder::literal(size_t index) const {
  if (operand(index).kind != Operand::kLiteral)
    fail(fmt::format("operand {} must be a number", index + 1));
  return operand(index).literal.bits;
}

std::optional<Symbol> Builder::find(std::string_view name) {
  const std::optional<Symbol> own = scopes_.find(name);
  return own ? own : outer_.find(name);
}

Symbol Builder::require(std::string_view name) {
  const std::optional<Symbol> symbol = find(name);
  if (!symbol) fail(quoted(name) + " is not declared");
  return *symbol;
}

Value Builder::register_of(const Operand& operand) {
  if (operand.kind != Operand::kName && operand.kind != Operand::kAddress)
    fail("expected a register");
  const Symbol symbol = require(operand.name);
  if (symbol.kind != Symbol::kRegister) fail(quoted(operand.name) + " is not a register");
  if (!operand.component.empty()) fail("parts of registers are not implemented");
  return {static_cast<Slot>(symbol.value), draft_.registers[symbol.value].width};
}

// Its offset is in its own space.
Address Builder::address_of(const Symbol& symbol) {
  const auto value = static_cast<int64_t>(symbol.value);
  switch (symbol.kind) {
    case Symbol::kStack:
      if (in_kernel()) return {constant(0, Width::k64), value};
      return {query([](const Warp& warp, int64_t) -> uint64_t { return warp.frame->stack_base; }),
              value};
    case Symbol::kSharedByKernel:
      // A function that the kernel's text does not lead to gets an address that is illegal.
      return {query(
                  [](const Warp& warp, int64_t number) -> uint64_t {
                    const std::vector<uint32_t>& offsets = warp.core->launch.kernel->shared_offsets;
                    return number < std::ssize(offsets) ? offsets[number] : kMaxSharedBytes / 2;
                  },
                  value),
              0};
    case Symbol::kDynamicShared:
      return {query([](const Warp& warp, int64_t) -> uint64_t {
                return warp.core->launch.kernel->dynamic_shared_offset;
              }),
              0};
    case Symbol::kFixed:
      return {constant(0, Width::k64), value};
    default:
      fail("this name has no address");
  }
}

Value Builder::in(const Operand& operand, Type type) {
  const Width width = width_of(type);
  if (operand.kind == Operand::kLiteral) {
    const uint64_t bits = operand.literal.bits_for(type);
    if (width != Width::kPredicate) return constant(bits, width);
    return constant((bits != 0) != operand.is_negated ? kAllLanes : 0, width);
  }
  if (operand.kind != Operand::kName) fail("expected a register, a number or a name");
  const std::optional<Symbol> symbol = find(operand.name);
  const auto add = [&](Value base, uint64_t addend) {
    return compute([](uint64_t a, uint64_t b) { return a + b; }, base,
                   constant(addend, Width::k64));
  };
  Value value{};
  if (!symbol) {
    const std::optional<Value> special = read_special_register(*this, operand);
    if (!special) fail(quoted(operand.name) + " is not declared, or not implemented");
    value = width == Width::k64 ? widen(*special, false) : *special;
  } else if (symbol->kind == Symbol::kRegister) {
    value = register_of(operand);
    if (operand.literal.bits != 0) value = add(widen(value, false), operand.literal.bits);
  } else {
    const Address place = address_of(*symbol);
    const uint64_t offset = place.offset + operand.literal.bits;
    value = place.base.slot < 0 ? constant(offset, width) : add(place.base, offset);
  }
  if (width == Width::k32 && value.width == Width::k64) value = narrow(value);
  if (value.width != width) fail(quoted(operand.name) + " does not have the instruction's type");
  return operand.is_negated ? negate(value) : value;
}

Value Builder::out(const Operand& operand, Type type) {
  const Width width = width_of(type);
  if (operand.kind == Operand::kSink) return new_register(width);
  const Value destination = register_of(operand);
  if (destination.width == width) return destination;
  if (destination.width != Width::k64 || width != Width::k32)
    fail(quoted(operand.name) + " does not have the instruction's type");
  extensions_.push_back({destination, new_register(width), type.is_signed()});
  return extensions_.back().value;
}

void Builder::set(const Operand& operand, Type type, Value value) {
  assign(out(operand, type), value);
}

Values Builder::vector_of(size_t index, Type type, unsigned count, bool is_output) {
  const Operand& whole = operand(index);
  const std::span<const Operand> items =
      whole.kind == Operand::kVector ? std::span(whole.items) : std::span(&whole, 1);
  if (items.size() != count)
    fail(fmt::format("operand {} must have {} elements", index + 1, count));
  Values values;
  for (const Operand& item : items) {
    if (type.bits != 128) {
      values.push_back(is_output ? out(item, type) : in(item, type));
      continue;
    }
    const Value low = register_of(item);
    if (require(item.name).bytes != 16) fail(quoted(item.name) + " does not have 128 bits");
    values.insert(values.end(), {low, {low.slot + 1, low.width}});
  }
  return values;
}

Values Builder::in_vector(size_t index, Type type, unsigned count) {
  return vector_of(index, type, count, false);
}
Values Builder::out_vector(size_t index, Type type, unsigned count) {
  return vector_of(index, type, count, true);
}

// A function's parameters are on its stack.
uint64_t Builder::window_of(Space space) const {
  if (space == Space::kParameter) return in_kernel() ? kParameterWindow : kLocalWindow;
  return space == Space::kShared ? kSharedWindow : space == Space::kLocal ? kLocalWindow : 0;
}

Address Builder::address(size_t index, Space space) {
  const Operand& brackets = operand(index);
  if (brackets.kind != Operand::kAddress)
    fail(fmt::format("operand {} must be an address in brackets", index + 1));
  Address place{constant(0, Width::k64), 0};
  if (!brackets.name.empty()) {
    if (const Symbol symbol = require(brackets.name); symbol.kind == Symbol::kRegister) {
      place.base = widen(register_of(brackets), true);
    } else {
      place = address_of(symbol);
      space = symbol.space;
    }
  }
  place.offset = static_cast<int64_t>(place.offset + brackets.literal.bits + window_of(space));
  return place;
}

Value Builder::carry() {
  if (!carry_) carry_ = new_register(Width::k32, false);
  return *carry_;
}

}  // namespace uma::ptx
