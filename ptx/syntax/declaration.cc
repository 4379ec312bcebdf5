#include "ptx/syntax/declaration.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

namespace uma::ptx {
namespace {

constexpr uint64_t kMaxAlignment = 1 << 16;
constexpr uint64_t kMaxInitialBytes = 1 << 28;

// What all the names of one declaration share.
struct Shape {
  Space space;
  Type type;
  uint32_t elements = 1;  // of a vector
  uint32_t alignment = 1;
};

uint32_t parse_alignment(Lexer& lexer) {
  const uint64_t alignment = parse_count(lexer, kMaxAlignment);
  if (!std::has_single_bit(alignment)) lexer.fail("an alignment must be a power of two");
  return alignment;
}

Shape parse_shape(Lexer& lexer, Space space) {
  Shape shape{space};
  std::optional<Type> type;
  for (skip_attributes(lexer); lexer.peek().kind == Token::kWord; skip_attributes(lexer)) {
    const std::string_view word = lexer.next().text;
    if (word == "align") {
      shape.alignment = parse_alignment(lexer);
    } else if (word == "v2" || word == "v4") {
      shape.elements = word[1] - '0';
    } else if (word == "ptr") {
      accept_space(lexer);
      if (lexer.accept_word("align")) parse_alignment(lexer);
    } else if (!type && find_type(word)) {
      type = find_type(word);
    } else {
      lexer.fail(fmt::format("{} is not implemented in a declaration", quoted(word)));
    }
  }
  if (!type) lexer.fail_expecting("a type");
  if (space == Space::kRegister && shape.elements != 1)
    lexer.fail("vector registers are not implemented");
  if (space != Space::kRegister && *type == kPredicate)
    lexer.fail("only a register can be a predicate");
  shape.type = *type;
  shape.alignment = std::max(shape.alignment, type->bytes() * shape.elements);
  return shape;
}

class Initializer {
 public:
  // strides[n] is the size of one item of a list at depth n.
  Initializer(Lexer& lexer, Declaration& declaration, std::span<const uint64_t> strides)
      : lexer_(lexer),
        variable_(declaration.variable),
        type_(declaration.type),
        strides_(strides) {}

  // Returns the offset after it.
  uint64_t parse(uint64_t offset, size_t depth) {
    if (depth == strides_.size()) {
      parse_element(offset);
      return offset + type_.bytes();
    }
    lexer_.expect('{');
    for (bool more = !lexer_.is_at('}'); more; more = lexer_.accept(',')) {
      parse(offset, depth + 1);
      offset += strides_[depth];
    }
    lexer_.expect('}');
    return offset;
  }

 private:
  void parse_element(uint64_t offset) {
    const uint64_t end = offset + type_.bytes();
    if (end > kMaxInitialBytes) lexer_.fail("an initial value may have 256 MiB");
    if (variable_.bytes != 0 && end > variable_.bytes) lexer_.fail("there are too many values");
    if (variable_.initial.size() < end) variable_.initial.resize(end);
    const auto bytes = static_cast<uint8_t>(std::min(type_.bytes(), 8U));
    if (!is_at_literal(lexer_)) return parse_reference(offset, 0, bytes);
    const uint64_t bits = parse_literal(lexer_).bits_for(type_);
    if (!lexer_.accept('(')) {
      std::memcpy(&variable_.initial[offset], &bits, bytes);
      return;
    }
    // A mask picks one byte of an address.
    parse_reference(offset, std::countr_zero(bits) / 8 % 8, 1);
    lexer_.expect(')');
  }

  void parse_reference(uint64_t offset, uint8_t first_byte, uint8_t bytes) {
    std::string_view symbol = lexer_.expect(Token::kName, "a value");
    if (symbol == "generic" && lexer_.accept('(')) {
      symbol = lexer_.expect(Token::kName, "a name");
      lexer_.expect(')');
    }
    variable_.references.push_back({offset, symbol, parse_addend(lexer_), first_byte, bytes});
  }

  Lexer& lexer_;
  Variable& variable_;
  Type type_;
  std::span<const uint64_t> strides_;
};

Declaration parse_declarator(Lexer& lexer, const Shape& shape) {
  Declaration declaration{
      {.space = shape.space, .alignment = shape.alignment, .line = lexer.peek().line}, shape.type};
  Variable& variable = declaration.variable;
  variable.name = lexer.expect(Token::kName, "a name");
  if (shape.space == Space::kRegister && lexer.accept('<')) {
    declaration.range = parse_count(lexer, kMaxRegisters);
    lexer.expect('>');
  }
  std::vector<uint64_t> strides;
  while (lexer.accept('[')) {
    if (strides.size() == kMaxNesting) lexer.fail("the array has too many dimensions");
    strides.push_back(lexer.is_at(']') ? 0 : parse_count(lexer, kMaxVariableBytes));
    lexer.expect(']');
  }
  if (shape.elements != 1) strides.push_back(shape.elements);
  variable.bytes = shape.type.bytes();
  for (size_t depth = strides.size(); depth-- > 0;) {
    const uint64_t stride = variable.bytes;
    if (__builtin_mul_overflow(stride, strides[depth], &variable.bytes) ||
        variable.bytes > kMaxVariableBytes)
      lexer.fail(fmt::format("{} is larger than 16 GiB", quoted(variable.name)));
    strides[depth] = stride;
  }
  if (lexer.accept('=')) {
    if (shape.space != Space::kGlobal && shape.space != Space::kConstant)
      lexer.fail("only global and constant variables can have an initial value");
    const uint64_t end = Initializer(lexer, declaration, strides).parse(0, 0);
    if (variable.bytes == 0) variable.bytes = std::max<uint64_t>(end, variable.initial.size());
  }
  return declaration;
}

}  // namespace

std::optional<Space> accept_space(Lexer& lexer) {
  constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"reg", Space::kRegister},  {"param", Space::kParameter}, {"local", Space::kLocal},
      {"shared", Space::kShared}, {"global", Space::kGlobal},   {"const", Space::kConstant}};
  for (const auto& [word, space] : kSpaces) {
    if (lexer.accept_word(word)) return space;
  }
  return std::nullopt;
}

void skip_attributes(Lexer& lexer) {
  if (!lexer.accept_word("attribute")) return;
  lexer.expect('(');
  for (size_t depth = 1; depth > 0; lexer.next()) {
    if (lexer.peek().kind == Token::kEnd) lexer.fail_expecting("\")\"");
    depth += (lexer.is_at('(') ? 1 : 0) - (lexer.is_at(')') ? 1 : 0);
  }
}

Declaration parse_declaration(Lexer& lexer, Space space) {
  return parse_declarator(lexer, parse_shape(lexer, space));
}

std::vector<Declaration> parse_declarations(Lexer& lexer, Space space) {
  const Shape shape = parse_shape(lexer, space);
  std::vector<Declaration> declarations;
  do {
    declarations.push_back(parse_declarator(lexer, shape));
  } while (lexer.accept(','));
  lexer.expect(';');
  return declarations;
}

}  // namespace uma::ptx
