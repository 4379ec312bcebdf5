// Statements: declarations, scopes, labels and the blocks between them.
#include "ptx/emit/builder.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "ptx/warp/source_lines.h"

namespace uma::ptx {
namespace {

std::string_view comment_in_first_line(std::string_view text) {
  text = text.substr(0, text.find('\n'));
  const size_t start = text.find("// ");
  return start != text.npos ? text.substr(start + 3) : "";
}

}  // namespace

Builder::Builder(Routine& routine, OuterSymbols& outer) : Emitter(routine), outer_(outer) {
  place_ = keep(SourcePlace{routine.module->name, line_});
  scopes_.open();
  declare_parameters();
  scopes_.open();
  begin_block(true);
}

void Builder::declare_parameters() {
  const Function& function = *routine_.function;
  uint64_t offset = 0;
  const auto place = [&](const Variable& variable) {
    if (variable.space == Space::kRegister) fail("parameters in registers are not implemented");
    if (!in_kernel()) {
      const StackSlot slot = reserve_stack(variable.bytes, variable.alignment);
      define(variable.name, {Symbol::kStack, slot.offset, Space::kLocal, slot.bytes});
      return slot;
    }
    const uint64_t start = round_up(offset, variable.alignment);
    offset = start + variable.bytes;
    if (offset > kMaxParameterBytes)
      fail(fmt::format("a kernel's parameters may have {} bytes", kMaxParameterBytes));
    const StackSlot slot{static_cast<uint32_t>(start), static_cast<uint32_t>(variable.bytes)};
    define(variable.name, {Symbol::kFixed, slot.offset, Space::kParameter, slot.bytes});
    return slot;
  };
  routine_.results.clear();
  routine_.parameters.clear();
  for (const Variable& result : function.results) routine_.results.push_back(place(result));
  for (const Variable& each : function.parameters) routine_.parameters.push_back(place(each));
}

StackSlot Builder::reserve_stack(uint64_t bytes, uint32_t alignment) {
  uint32_t& top = scopes_.innermost().stack_top;
  const uint64_t offset = round_up(top, alignment);
  if (offset + bytes > kMaxStackBytes)
    fail(fmt::format("a thread's local memory may have {} KiB", kMaxStackBytes / kKiB));
  top = offset + bytes;
  routine_.stack_bytes = std::max(routine_.stack_bytes, top);
  routine_.stack_alignment = std::max(routine_.stack_alignment, alignment);
  return {static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes)};
}

void Builder::define(std::string_view name, const Symbol& symbol) {
  if (!scopes_.innermost().names.emplace(name, symbol).second)
    fail(quoted(name) + " is declared twice");
}

void Builder::declare(const Declaration& declaration) {
  const Variable& variable = declaration.variable;
  if (variable.space == Space::kLocal || variable.space == Space::kParameter) {
    const StackSlot slot = reserve_stack(variable.bytes, variable.alignment);
    return define(variable.name, {Symbol::kStack, slot.offset, Space::kLocal, slot.bytes});
  }
  if (variable.space != Space::kRegister) return define(variable.name, outer_.place(variable));
  const Symbol first{Symbol::kRegister, draft_.registers.size(), Space::kRegister,
                     declaration.type.bytes()};
  const uint32_t count = declaration.range.value_or(1) * (first.bytes == 16 ? 2 : 1);
  for (uint32_t made = 0; made < count; ++made) new_register(width_of(declaration.type), false);
  if (!declaration.range) return define(variable.name, first);
  scopes_.innermost().ranges.insert_or_assign(variable.name, std::pair(first, *declaration.range));
}

void Builder::note_location(const Statement& statement) {
  if (is_recorded()) {
    const std::string_view comment = comment_in_first_line(statement.rest);
    if (statement.source_line != 0 || comment.ends_with(']')) inlining_ = comment;
  }
  const auto file = routine_.module->files.find(statement.source_file);
  if (file == routine_.module->files.end() || statement.source_line == 0) return;
  if (source_place_ != nullptr && is_toolkit_header(file->second)) return;
  const SourcePlace*& place = places_[{statement.source_file, statement.source_line}];
  if (place == nullptr) place = keep(SourcePlace{file->second, statement.source_line});
  source_place_ = place;
}

void Builder::add(Statement& statement, Lowering lowering) {
  line_ = statement.line;
  switch (statement.kind) {
    case Statement::kInstruction:
      return lower(statement, lowering);
    case Statement::kLabel:
      if (!scopes_.innermost().labels.emplace(statement.name, begin_block(true)).second)
        fail("the label " + quoted(statement.name) + " is defined twice");
      return;
    case Statement::kTargets:
      define(statement.name, {Symbol::kTargets, target_lists_.size()});
      target_lists_.emplace_back();
      for (const Operand& label : statement.operands) target_lists_.back().push_back(label.name);
      return;
    case Statement::kDeclarations:
      for (const Declaration& declaration : statement.declarations) declare(declaration);
      return;
    case Statement::kOpenScope:
      if (scopes_.depth() > kMaxNesting) fail("the braces are nested too deeply");
      return scopes_.open();
    case Statement::kCloseScope:
      if (scopes_.depth() <= 2) fail("this brace closes nothing");
      return close_scope();
    case Statement::kLocation:
      return note_location(statement);
    case Statement::kPrototype:
      return;
  }
}

void Builder::lower(Statement& statement, Lowering lowering) {
  statement_ = &statement;
  modifiers_ = statement.modifiers;
  if (lowering == nullptr) fail_unimplemented();
  place_ =
      source_place_ != nullptr ? source_place_ : keep(SourcePlace{routine_.module->name, line_});
  if (!inlining_.empty()) {
    const SourcePlace*& inlined = inlined_places_[{place_, inlining_}];
    if (inlined == nullptr) inlined = keep(SourcePlace{place_->file, place_->line, inlining_});
    place_ = inlined;
  }
  guard_ = kNoSlot;
  if (statement.guard) {
    const Value guard = register_of(*statement.guard);
    if (guard.width != Width::kPredicate) fail(quoted(statement.guard->name) + " is no predicate");
    guard_ = guard.slot;
    is_guard_negated_ = statement.guard->is_negated;
  }
  lowering(*this);
  for (const Extension& extension : std::exchange(extensions_, {}))
    assign(extension.destination, widen(extension.value, extension.is_signed));
  if (!modifiers_.empty()) fail_unimplemented();
}

int Builder::begin_block(bool is_reached) {
  const int next = static_cast<int>(draft_.blocks.size());
  if (is_reached) draft_.blocks.back().next = next;
  draft_.blocks.emplace_back();
  return next;
}

void Builder::branch(std::string_view label, std::optional<Value> condition) {
  const bool is_guarded = condition || guard_ != kNoSlot;
  if (condition && guard_ != kNoSlot) {
    const Value guard{guard_, Width::kPredicate};
    condition = compute_slowly([](Mask a, Mask b) { return Mask{a.bits & b.bits}; }, *condition,
                               is_guard_negated_ ? negate(guard) : guard);
  }
  if (condition) {
    append(Instruction::kBranch).guard = condition->slot;
  } else if (is_guarded) {
    apply_guard(append(Instruction::kBranch));
  }
  const int from = begin_block(is_guarded) - 1;
  scopes_.innermost().jumps.push_back({label, from, is_guarded, line_});
}

std::span<const std::string_view> Builder::targets(size_t index) {
  const Symbol list = require(operand(index).name);
  if (list.kind != Symbol::kTargets) fail(quoted(operand(index).name) + " is no list of labels");
  return target_lists_[list.value];
}

void Builder::end_flow() {
  if (guard_ == kNoSlot) begin_block(false);
}

void Builder::close_scope() {
  const Scopes::Scope scope = scopes_.close();
  for (const Scopes::Jump& jump : scope.jumps) {
    if (const auto label = scope.labels.find(jump.label); label != scope.labels.end()) {
      BasicBlock& from = draft_.blocks[jump.from];
      (jump.is_guarded ? from.taken : from.next) = label->second;
    } else if (scopes_.depth() > 0) {
      scopes_.innermost().jumps.push_back(jump);
    } else {
      line_ = jump.line;
      fail("there is no label " + quoted(jump.label));
    }
  }
}

Draft Builder::finish(Lowering implicit_return) {
  Statement end{.line = line_, .name = "ret"};
  lower(end, implicit_return);
  statement_ = nullptr;
  while (scopes_.depth() > 0) close_scope();
  finish_constants();
  return std::move(draft_);
}

}  // namespace uma::ptx
