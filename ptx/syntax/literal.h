// Numbers, and constant expressions of them.
#pragma once

#include "ptx/syntax/lexer.h"
#include "ptx/syntax/type.h"

namespace uma::ptx {

inline constexpr unsigned kMaxNesting = 64;

struct Literal {
  enum Kind : uint8_t { kInteger, kSingle, kDouble };

  // As a value of that type holds it.
  uint64_t bits_for(Type type) const;

  Kind kind = kInteger;
  uint64_t bits = 0;
};

bool is_at_literal(const Lexer& lexer);
// An expression, or with `is_whole` false only its first number.
Literal parse_literal(Lexer& lexer, bool is_whole = true);
// One number from 0 to `most`.
uint64_t parse_count(Lexer& lexer, uint64_t most);
// What follows a symbol: nothing, or "+ 8" or "- 8".
int64_t parse_addend(Lexer& lexer);

}  // namespace uma::ptx
