// What the lowering of one PTX instruction works with: its modifiers, its operands and an emitter.
#pragma once

#include "ptx/emit/emitter.h"
#include "ptx/emit/scopes.h"
#include "ptx/syntax/body.h"

namespace uma::ptx {

// A generic address.
struct Address {
  Value base;  // of 64 bits
  int64_t offset;
};

// Whatever is wrong with the instruction is thrown as an Error. So is a modifier that its lowering
// has not taken, so nothing is ignored by mistake.
class Builder : public Emitter {
 public:
  using Lowering = void (*)(Builder&);

  Builder(Routine& routine, OuterSymbols& outer);

  // ---- For the decoder ----
  // Any statement. `lowering` is for an instruction, and null if there is none.
  void add(Statement& statement, Lowering lowering);
  Draft finish(Lowering implicit_return);

  // ---- Modifiers ----
  bool take(std::string_view modifier);
  bool has_only(std::string_view modifier) const {
    return modifiers_.size() == 1 && modifiers_[0] == modifier;
  }
  // The index of the one that is there; -1 for none.
  int take_one_of(std::initializer_list<std::string_view> modifiers);
  // The same, but one must be there.
  int choose(std::initializer_list<std::string_view> modifiers);
  void take_all_starting_with(std::string_view prefix);
  Type take_type();
  // The first that is there, or Space::kGeneric.
  Space take_space();
  [[noreturn]] void fail_unimplemented() const;

  // ---- Operands ----
  size_t operand_count() const { return statement_->operands.size(); }
  const Operand& operand(size_t index) const;
  Value in(size_t index, Type type) { return in(operand(index), type); }
  Value in(const Operand& operand, Type type);
  // With no junk in its 32 bits.
  Value in_extended(size_t index, Type type) { return extend(in(index, type), type); }
  uint64_t literal(size_t index) const;
  // It uses `value` up. A register that is wider than `type` gets the value extended.
  void set(size_t index, Type type, Value value) { set(operand(index), type, value); }
  void set(const Operand& operand, Type type, Value value);
  // A register for an effect to write.
  Value out(const Operand& operand, Type type);
  // The registers of a vector of `count`, or of a scalar. 128 bits are two registers.
  Values in_vector(size_t index, Type type, unsigned count);
  Values out_vector(size_t index, Type type, unsigned count);
  Address address(size_t index, Space space);
  std::optional<Symbol> find(std::string_view name);
  // What is added to an address in that space to make it generic.
  uint64_t window_of(Space space) const;
  // The register that add.cc writes.
  Value carry();

  // ---- Control ----
  bool in_kernel() const { return routine_.function->is_kernel; }
  bool is_recorded() const { return routine_.is_recorded; }
  Services* services() const { return routine_.services; }
  // To the label, under the instruction's guard and `condition` if that is given.
  void branch(std::string_view label, std::optional<Value> condition = {});
  std::span<const std::string_view> targets(size_t index);
  // Unless the instruction has a guard, nothing follows it.
  void end_flow();
  // Room in the frame, until the innermost braces close.
  StackSlot reserve_stack(uint64_t bytes, uint32_t alignment);

 private:
  struct Extension {
    Value destination;
    Value value;
    bool is_signed;
  };

  void declare_parameters();
  void declare(const Declaration& declaration);
  void define(std::string_view name, const Symbol& symbol);
  void note_location(const Statement& statement);
  void lower(Statement& statement, Lowering lowering);
  int begin_block(bool is_reached);
  void close_scope();
  Symbol require(std::string_view name);
  Value register_of(const Operand& operand);
  Address address_of(const Symbol& symbol);
  Values vector_of(size_t index, Type type, unsigned count, bool is_output);

  OuterSymbols& outer_;
  Scopes scopes_;
  Statement* statement_ = nullptr;
  std::vector<std::string_view> modifiers_;  // that have not been taken
  std::vector<Extension> extensions_;        // to follow this instruction
  std::vector<std::vector<std::string_view>> target_lists_;
  std::map<std::pair<uint32_t, uint32_t>, const SourcePlace*> places_;
  const SourcePlace* source_place_ = nullptr;
  std::map<std::pair<const SourcePlace*, std::string_view>, const SourcePlace*> inlined_places_;
  std::string_view inlining_;
  std::optional<Value> carry_;
};

// Empty if the operand is no special register.
std::optional<Value> read_special_register(Builder& builder, const Operand& operand);

// The lowerings of some opcodes.
using Opcodes = std::unordered_map<std::string_view, Builder::Lowering>;

}  // namespace uma::ptx
