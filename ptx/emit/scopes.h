// The names that a function's body can use, from its innermost braces outward.
#pragma once

#include <optional>

#include "ptx/code/routine.h"

namespace uma::ptx {

struct Symbol {
  enum Kind : uint8_t {
    kRegister,        // `value` is its number. One of 128 bits is two of 64, in a row.
    kStack,           // `value` is its offset in the frame
    kFixed,           // `value` is its address in its space
    kSharedByKernel,  // `value` is its index in Kernel::shared_offsets
    kDynamicShared,
    kTargets,  // `value` is the builder's number for the list
  };

  Kind kind;
  uint64_t value = 0;
  Space space = Space::kGlobal;
  uint32_t bytes = 0;          // of a register's value, or of what is on the stack
  Routine* routine = nullptr;  // that a kFixed is the address of
};

// The names that the program gives a meaning to. Both may throw.
class OuterSymbols {
 public:
  virtual ~OuterSymbols() = default;
  virtual std::optional<Symbol> find(std::string_view name) = 0;
  // For a shared, global or constant variable that the body declares.
  virtual Symbol place(const Variable& variable) = 0;
};

class Scopes {
 public:
  // A branch, which may come before its label.
  struct Jump {
    std::string_view label;
    int from;  // a block
    bool is_guarded;
    uint32_t line;
  };
  struct Scope {
    std::unordered_map<std::string_view, Symbol> names;
    std::unordered_map<std::string_view, std::pair<Symbol, uint32_t>>
        ranges;  // the first, and a count
    std::unordered_map<std::string_view, int> labels;
    std::vector<Jump> jumps;
    uint32_t stack_top = 0;
  };

  size_t depth() const { return scopes_.size(); }
  Scope& innermost() { return scopes_.back(); }
  void open() { scopes_.push_back({.stack_top = scopes_.empty() ? 0 : innermost().stack_top}); }
  Scope close();
  std::optional<Symbol> find(std::string_view name) const;

 private:
  std::vector<Scope> scopes_;
};

}  // namespace uma::ptx
