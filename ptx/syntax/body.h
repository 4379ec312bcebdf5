// Reads the body of a function, one statement at a time.
#pragma once

#include "ptx/syntax/declaration.h"

namespace uma::ptx {

struct Operand {
  enum Kind : uint8_t {
    kName,  // with an addend in `literal`
    kLiteral,
    kSink,     // `_`
    kAddress,  // `[name + literal]`, where the name may be empty
    kVector,   // `{a, b}`
    kList,     // `(a, b)`, in a call
    kPair,     // `a|b`
  };

  Kind kind = kName;
  bool is_negated = false;
  std::string_view name;
  std::string_view component;  // the x of %tid.x
  Literal literal;
  std::vector<Operand> items;
};

struct Statement {
  enum Kind : uint8_t {
    kInstruction,
    kLabel,
    kTargets,  // a name for a list of labels, which are the operands
    kPrototype,
    kDeclarations,
    kOpenScope,
    kCloseScope,
    kLocation,
  };

  Kind kind = kInstruction;
  uint32_t line = 0;
  std::string_view name;  // the opcode, or the label
  std::optional<Operand> guard;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  std::vector<Declaration> declarations;
  uint32_t source_file = 0;
  uint32_t source_line = 0;
  std::string_view rest;  // of the body, after a location
};

class BodyParser {
 public:
  BodyParser(const Module& module, const Function& function)
      : lexer_(function.body, module.name, function.line) {}

  // False at the end. Throws an Error.
  bool next(Statement& statement);

 private:
  void parse_location(Statement& statement);
  void parse_label(Statement& statement);
  void parse_operands(Statement& statement);
  Operand parse_operand(bool takes_lists);
  Operand parse_scalar();
  void skip_statement();

  Lexer lexer_;
};

// What a function's text refers to, found without decoding it.
struct Mentions {
  std::vector<std::string_view> names;  // a superset of the module's symbols that it uses
  std::vector<Variable> shared;         // that it declares
  bool calls_pointers = false;
};
Mentions find_mentions(const Module& module, const Function& function);

}  // namespace uma::ptx
