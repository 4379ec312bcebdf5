// Cuts PTX text into tokens, one ahead of its reader.
#pragma once

#include "ptx/syntax/module.h"

namespace uma::ptx {

struct Token {
  enum Kind : uint8_t {
    kEnd,
    kName,
    kWord,  // a directive or a modifier; its text lacks the dot
    kNumber,
    kString,  // its text lacks the quotes
    kMark,    // one character
  };

  Kind kind = kEnd;
  std::string_view text;
  uint32_t line = 0;
};

[[noreturn]] void throw_error(std::string_view module, uint32_t line, std::string_view sentence);
// For a message: in quotes, printable and not too long.
std::string quoted(std::string_view text);

// Whatever fails throws an Error.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view module, uint32_t first_line = 1);

  const Token& peek() const { return token_; }
  Token next();
  bool is_at(char mark) const { return token_.kind == Token::kMark && token_.text[0] == mark; }

  // Each takes the next token if it is that one.
  bool accept(char mark);
  bool accept_word(std::string_view word);

  void expect(char mark);
  std::string_view expect(Token::Kind kind, const char* what);
  // At an opening brace: the text up to the one that closes it.
  std::string_view skip_braces();
  void skip_line();
  // All that follows the next token, with its comments.
  std::string_view rest() const { return text_.substr(std::min(position_, text_.size())); }

  [[noreturn]] void fail(std::string_view sentence) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  char at(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  void advance();
  bool skip_comment();
  void skip_string();
  void skip_number();

  std::string_view text_;
  std::string_view module_;
  size_t position_ = 0;
  uint32_t line_;
  Token token_;
};

}  // namespace uma::ptx
