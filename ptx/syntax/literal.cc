#include "ptx/syntax/literal.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace uma::ptx {
namespace {

Literal parse_number(Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  Literal literal;
  int base = text.size() > 1 && text[0] == '0' ? 8 : 10;
  const char prefix = base == 8 ? static_cast<char>(text[1] | ' ') : '\0';
  if (prefix == 'x' || prefix == 'f' || prefix == 'd' || prefix == 'b') {
    base = prefix == 'b' ? 2 : 16;
    if (prefix == 'f') literal.kind = Literal::kSingle;
    if (prefix == 'd') literal.kind = Literal::kDouble;
    text.remove_prefix(2);
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  std::from_chars_result result{};
  if (base != 16 && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    result = std::from_chars(text.begin(), text.end(), value);
    literal = {Literal::kDouble, std::bit_cast<uint64_t>(value)};
  } else {
    result = std::from_chars(text.begin(), text.end(), literal.bits, base);
  }
  if (result.ec != std::errc{} || result.ptr != text.end()) lexer.fail_expecting("a number");
  lexer.next();
  return literal;
}

Literal parse_expression(Lexer& lexer, int weakest, unsigned depth);

Literal parse_primary(Lexer& lexer, unsigned depth) {
  if (depth > kMaxNesting) lexer.fail("the expression is nested too deeply");
  if (lexer.peek().kind == Token::kNumber) return parse_number(lexer);
  if (lexer.peek().kind == Token::kName && lexer.peek().text == "WARP_SZ") {
    lexer.next();
    return {Literal::kInteger, 32};
  }
  if (lexer.accept('(')) {
    const Literal inside = parse_expression(lexer, 0, depth + 1);
    lexer.expect(')');
    return inside;
  }
  if (lexer.accept('+')) return parse_primary(lexer, depth + 1);
  if (lexer.accept('~')) return {Literal::kInteger, ~parse_primary(lexer, depth + 1).bits};
  if (!lexer.accept('-')) lexer.fail_expecting("a number");
  Literal literal = parse_primary(lexer, depth + 1);
  const uint64_t sign = uint64_t{1} << (literal.kind == Literal::kSingle ? 31 : 63);
  literal.bits = literal.kind == Literal::kInteger ? -literal.bits : literal.bits ^ sign;
  return literal;
}

int strength_of(const Token& token) {
  constexpr std::array<std::string_view, 6> kLevels{"|", "^", "&", "<>", "+-", "*/"};
  for (size_t level = 0; token.kind == Token::kMark && level < kLevels.size(); ++level) {
    if (kLevels[level].find(token.text[0]) != std::string_view::npos)
      return static_cast<int>(level);
  }
  return -1;
}

uint64_t combine(const Lexer& lexer, char mark, uint64_t left, uint64_t right) {
  switch (mark) {
    case '|':
      return left | right;
    case '^':
      return left ^ right;
    case '&':
      return left & right;
    case '<':
      return left << (right % 64);
    case '>':
      return static_cast<int64_t>(left) >> (right % 64);
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    default:
      if (static_cast<int64_t>(right) <= 0) lexer.fail("a constant's divisor must be above 0");
      return static_cast<int64_t>(left) / static_cast<int64_t>(right);
  }
}

Literal parse_expression(Lexer& lexer, int weakest, unsigned depth) {
  Literal left = parse_primary(lexer, depth);
  for (int strength = 0; (strength = strength_of(lexer.peek())) >= weakest;) {
    const char mark = lexer.next().text[0];
    if (mark == '<' || mark == '>') lexer.expect(mark);
    const Literal right = parse_expression(lexer, strength + 1, depth + 1);
    if (left.kind != Literal::kInteger || right.kind != Literal::kInteger)
      lexer.fail("arithmetic on floating-point constants is not implemented");
    left.bits = combine(lexer, mark, left.bits, right.bits);
  }
  return left;
}

}  // namespace

uint64_t Literal::bits_for(Type type) const {
  if (type == kF32 && kind != kSingle) {
    return std::bit_cast<uint32_t>(kind == kDouble
                                       ? static_cast<float>(std::bit_cast<double>(bits))
                                       : static_cast<float>(static_cast<int64_t>(bits)));
  }
  if (type == kF64 && kind != kDouble) {
    return std::bit_cast<uint64_t>(
        kind == kSingle ? static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(bits)))
                        : static_cast<double>(static_cast<int64_t>(bits)));
  }
  return kind == kDouble && type == kB32 ? bits_for(kF32) : bits;
}

bool is_at_literal(const Lexer& lexer) {
  const Token& token = lexer.peek();
  return token.kind == Token::kNumber || (token.kind == Token::kName && token.text == "WARP_SZ") ||
         lexer.is_at('-') || lexer.is_at('+') || lexer.is_at('~') || lexer.is_at('(');
}

Literal parse_literal(Lexer& lexer, bool is_whole) {
  return is_whole ? parse_expression(lexer, 0, 0) : parse_primary(lexer, 0);
}

uint64_t parse_count(Lexer& lexer, uint64_t most) {
  const Literal count = parse_literal(lexer, false);
  if (count.kind != Literal::kInteger || count.bits > most)
    lexer.fail(fmt::format("expected a whole number of at most {}", most));
  return count.bits;
}

int64_t parse_addend(Lexer& lexer) {
  return lexer.is_at('+') || lexer.is_at('-') ? static_cast<int64_t>(parse_literal(lexer).bits) : 0;
}

}  // namespace uma::ptx
