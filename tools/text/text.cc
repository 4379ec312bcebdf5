// Rounds figures, and spells out the characters that must not reach a reader raw.
#include "tools/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace uma::tools {
namespace {

std::string scaled(double value, double step, std::span<const char* const> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f}{}", value, decimals, units[unit]);
}

// The length of the character that `text` starts with, or 0 if that is not UTF-8.
size_t decode(std::string_view text, char32_t& code) {
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(first));
  code = first & (0x7FU >> length);
  if (length == 0) return 1;
  if (length == 1 || length > std::min<size_t>(4, text.size())) return 0;
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeast[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

// The second set of controls, line separators, and the marks that turn the text around.
bool is_invisible(char32_t code) {
  return (code >= 0x80 && code < 0xA0) || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string show_bytes(double bytes) {
  return scaled(bytes, 1024, std::array{" B", " KiB", " MiB", " GiB", " TiB", " PiB"});
}

std::string show_count(double count) {
  return scaled(count, 1000, std::array{"", " k", " M", " G", " T"});
}

std::string show_seconds(double seconds) {
  if (seconds >= 7200) return fmt::format("{:.1f} h", seconds / 3600);
  if (seconds >= 600) return fmt::format("{:.0f} min", seconds / 60);
  return seconds == 0 ? "0" : scaled(seconds * 1e9, 1000, std::array{" ns", " µs", " ms", " s"});
}

std::string printable(std::string_view text, size_t max_columns) {
  std::string shown;
  size_t columns = 0;
  size_t cut = 0;  // where an ellipsis still fits
  while (!text.empty()) {
    char32_t code = 0;
    const size_t length = decode(text, code);
    std::string piece(text.substr(0, length));
    if (length == 0 || code < 0x20 || code == 0x7F) {
      piece = fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (is_invisible(code)) {
      piece = fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    }
    if (columns < max_columns) cut = shown.size();
    columns += columns_of(piece);
    if (columns > max_columns) return shown.substr(0, cut) + "…";
    shown += piece;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string html(std::string_view text, size_t max_columns) {
  std::string escaped;
  for (const char next : printable(text, max_columns)) {
    if (std::string_view("&<>\"'").find(next) == std::string_view::npos) {
      escaped += next;
    } else {
      escaped += fmt::format("&#{};", int{next});
    }
  }
  return escaped;
}

size_t columns_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace uma::tools
