#include "ptx/syntax/body.h"

namespace uma::ptx {

bool BodyParser::next(Statement& statement) {
  while (lexer_.accept_word("pragma") || lexer_.is_at(';')) skip_statement();
  if (lexer_.peek().kind == Token::kEnd) return false;
  statement.line = lexer_.peek().line;
  statement.guard.reset();
  statement.modifiers.clear();
  statement.operands.clear();
  if (lexer_.accept('{')) {
    statement.kind = Statement::kOpenScope;
  } else if (lexer_.accept('}')) {
    statement.kind = Statement::kCloseScope;
  } else if (lexer_.accept_word("loc")) {
    parse_location(statement);
  } else if (const std::optional<Space> space = accept_space(lexer_)) {
    statement.kind = Statement::kDeclarations;
    statement.declarations = parse_declarations(lexer_, *space);
  } else {
    if (lexer_.accept('@')) {
      const bool is_negated = lexer_.accept('!');
      statement.guard = {Operand::kName, is_negated, lexer_.expect(Token::kName, "a predicate")};
    }
    statement.name = lexer_.expect(Token::kName, "an instruction");
    if (!statement.guard && lexer_.accept(':')) {
      parse_label(statement);
    } else {
      statement.kind = Statement::kInstruction;
      while (lexer_.peek().kind == Token::kWord) statement.modifiers.push_back(lexer_.next().text);
      parse_operands(statement);
    }
  }
  return true;
}

void BodyParser::skip_statement() {
  while (!lexer_.accept(';')) {
    if (lexer_.next().kind == Token::kEnd) lexer_.fail_expecting("\";\"");
  }
}

void BodyParser::parse_location(Statement& statement) {
  statement.kind = Statement::kLocation;
  statement.source_file = parse_count(lexer_, UINT32_MAX);
  statement.source_line = parse_count(lexer_, UINT32_MAX);
  statement.rest = lexer_.rest();
  parse_count(lexer_, UINT32_MAX);
  if (lexer_.is_at(',')) lexer_.skip_line();
}

void BodyParser::parse_label(Statement& statement) {
  statement.kind = Statement::kLabel;
  if (lexer_.accept_word("branchtargets")) {
    statement.kind = Statement::kTargets;
    parse_operands(statement);
  } else if (lexer_.accept_word("callprototype") || lexer_.accept_word("calltargets")) {
    statement.kind = Statement::kPrototype;
    skip_statement();
  }
}

void BodyParser::parse_operands(Statement& statement) {
  for (bool more = !lexer_.is_at(';'); more; more = lexer_.accept(','))
    statement.operands.push_back(parse_operand(statement.name == "call"));
  lexer_.expect(';');
}

Operand BodyParser::parse_operand(bool takes_lists) {
  if (lexer_.accept('[')) {
    Operand address = parse_scalar();
    if (lexer_.is_at(',')) lexer_.fail("textures, surfaces and tensor maps are not implemented");
    lexer_.expect(']');
    address.kind = Operand::kAddress;
    return address;
  }
  const bool is_list = takes_lists && lexer_.accept('(');
  if (is_list || lexer_.accept('{')) {
    Operand group{is_list ? Operand::kList : Operand::kVector};
    const char closing = is_list ? ')' : '}';
    for (bool more = !lexer_.is_at(closing); more; more = lexer_.accept(','))
      group.items.push_back(parse_scalar());
    lexer_.expect(closing);
    return group;
  }
  Operand first = parse_scalar();
  if (!lexer_.accept('|')) return first;
  return {.kind = Operand::kPair, .items = {std::move(first), parse_scalar()}};
}

Operand BodyParser::parse_scalar() {
  Operand operand{.is_negated = lexer_.accept('!')};
  if (is_at_literal(lexer_)) {
    operand.kind = Operand::kLiteral;
    operand.literal = parse_literal(lexer_);
    return operand;
  }
  operand.name = lexer_.expect(Token::kName, "an operand");
  if (operand.name == "_") operand.kind = Operand::kSink;
  if (lexer_.peek().kind == Token::kWord) operand.component = lexer_.next().text;
  operand.literal.bits = parse_addend(lexer_);
  return operand;
}

Mentions find_mentions(const Module& module, const Function& function) {
  Mentions mentions;
  Lexer lexer(function.body, module.name, function.line);
  // A space in an instruction follows its opcode or another modifier.
  for (bool in_opcode = false; lexer.peek().kind != Token::kEnd;) {
    const Token token = lexer.next();
    if (token.kind == Token::kName && token.text[0] != '%' && lexer.peek().kind != Token::kWord) {
      if (module.functions.contains(token.text) || module.variables.contains(token.text))
        mentions.names.push_back(token.text);
    } else if (token.kind == Token::kWord && !in_opcode && token.text == "shared") {
      for (Declaration& declaration : parse_declarations(lexer, Space::kShared))
        mentions.shared.push_back(std::move(declaration.variable));
      continue;
    } else if (token.kind == Token::kWord && token.text == "callprototype") {
      mentions.calls_pointers = true;
    }
    in_opcode = token.kind == Token::kName || token.kind == Token::kWord;
  }
  return mentions;
}

}  // namespace uma::ptx
