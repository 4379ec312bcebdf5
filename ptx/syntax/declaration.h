// Declarations of variables, parameters and registers.
#pragma once

#include "ptx/syntax/literal.h"

namespace uma::ptx {

inline constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 34;
inline constexpr uint32_t kMaxRegisters = 1 << 21;

struct Declaration {
  Variable variable;
  Type type;
  std::optional<uint32_t> range;  // of `%r<10>`
};

// Takes the next token if it names a state space that can be declared.
std::optional<Space> accept_space(Lexer& lexer);
// What follows the space, for one name.
Declaration parse_declaration(Lexer& lexer, Space space);
// The same for a list of names, up to and with its semicolon.
std::vector<Declaration> parse_declarations(Lexer& lexer, Space space);
// Passes over `.attribute(...)`, if that is next.
void skip_attributes(Lexer& lexer);

}  // namespace uma::ptx
