#include "ptx/syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace uma::ptx {
namespace {

constexpr size_t kMaxQuotedBytes = 120;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_name_part(char c) {
  return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || is_digit(c) || c == '_' || c == '$';
}

}  // namespace

void throw_error(std::string_view module, uint32_t line, std::string_view sentence) {
  throw Error(fmt::format("{}:{}: {}", module, line, sentence));
}

std::string quoted(std::string_view text) {
  std::string shown(text.substr(0, kMaxQuotedBytes));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + (text.size() > shown.size() ? "...\"" : "\"");
}

Lexer::Lexer(std::string_view text, std::string_view module, uint32_t first_line)
    : text_(text), module_(module), line_(first_line) {
  if (text_.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
  advance();
}

Token Lexer::next() {
  const Token taken = token_;
  advance();
  return taken;
}

bool Lexer::accept(char mark) {
  if (!is_at(mark)) return false;
  advance();
  return true;
}

bool Lexer::accept_word(std::string_view word) {
  if (token_.kind != Token::kWord || token_.text != word) return false;
  advance();
  return true;
}

void Lexer::expect(char mark) {
  if (!accept(mark)) fail_expecting(quoted({&mark, 1}));
}

std::string_view Lexer::expect(Token::Kind kind, const char* what) {
  if (token_.kind != kind) fail_expecting(what);
  return next().text;
}

void Lexer::fail(std::string_view sentence) const { throw_error(module_, token_.line, sentence); }

void Lexer::fail_expecting(std::string_view what) const {
  const std::string found = (token_.kind == Token::kWord ? "." : "") + std::string(token_.text);
  fail(fmt::format("expected {}, but found {}", what,
                   token_.kind == Token::kEnd ? "the end" : quoted(found)));
}

void Lexer::skip_line() {
  for (const uint32_t line = token_.line; token_.kind != Token::kEnd && token_.line == line;)
    advance();
}

// Most of a module's text goes through here alone.
std::string_view Lexer::skip_braces() {
  if (!is_at('{')) fail_expecting("\"{\"");
  const size_t start = position_;
  for (size_t depth = 1; depth > 0;) {
    if (position_ >= text_.size()) fail("this brace is never closed");
    const char c = text_[position_];
    if (c == '"') {
      skip_string();
    } else if (c != '/' || !skip_comment()) {
      line_ += c == '\n' ? 1 : 0;
      depth += (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
      ++position_;
    }
  }
  const std::string_view inside = text_.substr(start, position_ - 1 - start);
  advance();
  return inside;
}

bool Lexer::skip_comment() {
  const char second = at(position_ + 1);
  if (second == '/') {
    position_ = std::min(text_.find('\n', position_), text_.size());
  } else if (second == '*') {
    const size_t end = text_.find("*/", position_ + 2);
    if (end == std::string_view::npos) throw_error(module_, line_, "this comment is never closed");
    line_ += std::ranges::count(text_.substr(position_, end - position_), '\n');
    position_ = end + 2;
  }
  return second == '/' || second == '*';
}

void Lexer::skip_string() {
  for (++position_; at(position_) != '"'; position_ += at(position_) == '\\' ? 2 : 1) {
    if (position_ >= text_.size() || at(position_) == '\n')
      throw_error(module_, line_, "this string is never closed");
  }
  ++position_;
}

void Lexer::skip_number() {
  const bool is_decimal = at(position_) != '0' || !is_name_part(at(position_ + 1));
  for (char last = 0;; last = text_[position_++]) {
    const char c = at(position_);
    const bool is_exponent_sign = is_decimal && (last | ' ') == 'e' && (c == '-' || c == '+');
    if (!is_name_part(c) && c != '.' && !is_exponent_sign) return;
  }
}

void Lexer::advance() {
  for (; position_ < text_.size(); ++position_) {
    while (at(position_) == '/' && skip_comment()) {
    }
    const char c = at(position_);
    if (c != ' ' && (c < '\t' || c > '\r')) break;
    line_ += c == '\n' ? 1 : 0;
  }
  token_ = {Token::kEnd, {}, line_};
  if (position_ >= text_.size()) return;

  size_t start = position_;
  const char first = text_[start];
  if (is_digit(first)) {
    token_.kind = Token::kNumber;
    skip_number();
  } else if (is_name_part(first) || first == '%') {
    token_.kind = Token::kName;
    for (++position_; is_name_part(at(position_));) ++position_;
  } else if (first == '.') {
    token_.kind = Token::kWord;
    for (start = ++position_;; position_ += 2) {
      while (is_name_part(at(position_))) ++position_;
      if (at(position_) != ':' || at(position_ + 1) != ':') break;
    }
  } else if (first == '"') {
    skip_string();
    token_ = {Token::kString, text_.substr(start + 1, position_ - start - 2), line_};
    return;
  } else {
    token_.kind = Token::kMark;
    ++position_;
  }
  token_.text = text_.substr(start, position_ - start);
}

}  // namespace uma::ptx
