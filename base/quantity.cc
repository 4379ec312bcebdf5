// Splits a quantity into number and unit.
#include "base/quantity.h"

#include <cctype>
#include <charconv>
#include <cmath>

namespace uma {
namespace {

// Above this a double no longer holds every whole number.
constexpr double kMaxExact = 0x1p53;

struct Quantity {
  double number = 0;
  std::string_view unit;
};

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with("\xC2\xA0")) {
    text.remove_prefix(text[0] == ' ' ? 1 : 2);
  }
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::optional<Quantity> split(std::string_view text) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  return Quantity{number, trim(text.substr(end - text.data()))};
}

// Removes a leading K, M, G or T from a lower-case unit, and returns its power: 1 to 4, or 0.
int take_prefix(std::string& unit) {
  const size_t index = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
  if (index == std::string::npos) return 0;
  unit.erase(0, 1);
  return static_cast<int>(index) + 1;
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::optional<uint64_t> parse_whole(std::string_view text) {
  std::string digits = lower(trim(text));
  std::erase(digits, '_');
  const bool hex = digits.starts_with("0x");
  const char* last = digits.data() + digits.size();
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(&digits[hex ? 2 : 0], last, value, hex ? 16 : 10);
  if (error == std::errc() && end == last) return value;
  const auto real = split(text);
  if (!real || !real->unit.empty() || real->number > kMaxExact) return std::nullopt;
  if (real->number != std::floor(real->number)) return std::nullopt;
  return static_cast<uint64_t>(real->number);
}

std::optional<double> parse_number(std::string_view text) {
  const auto quantity = split(text);
  if (!quantity || (!quantity->unit.empty() && quantity->unit != "%")) return std::nullopt;
  return quantity->unit.empty() ? quantity->number : quantity->number / 100;
}

std::optional<uint64_t> parse_size(std::string_view text) {
  if (const auto bytes = parse_whole(text)) return bytes;
  const auto quantity = split(text);
  if (!quantity) return std::nullopt;
  std::string unit = lower(quantity->unit);
  const int power = take_prefix(unit);
  if (power > 0 && unit.starts_with('i')) unit.erase(0, 1);
  const double bytes = std::ldexp(quantity->number, 10 * power);
  if ((!unit.empty() && unit != "b") || bytes > kMaxExact) return std::nullopt;
  if (power == 0 && bytes != std::floor(bytes)) return std::nullopt;
  return static_cast<uint64_t>(bytes);
}

std::optional<double> parse_nanoseconds(std::string_view text, double bare_ns) {
  const auto quantity = split(text);
  if (!quantity) return std::nullopt;
  const std::pair<std::string_view, double> units[] = {
      {"", bare_ns}, {"ns", 1},  {"us", 1e3},  {"\u00B5s", 1e3}, {"\u03BCs", 1e3},
      {"ms", 1e6},   {"s", 1e9}, {"sec", 1e9}, {"min", 60e9},    {"h", 3600e9}};
  for (const auto& [unit, ns] : units) {
    if (ns > 0 && unit == lower(quantity->unit)) return quantity->number * ns;
  }
  return std::nullopt;
}

std::optional<double> parse_bandwidth(std::string_view text) {
  const auto quantity = split(text);
  if (!quantity) return std::nullopt;
  std::string unit = lower(quantity->unit);
  const int power = take_prefix(unit);
  const bool binary = power > 0 && unit.starts_with('i');
  // Only the letter's case tells bytes from bits.
  const std::string_view rest = quantity->unit.substr((power > 0 ? 1 : 0) + (binary ? 1 : 0));
  const double count = quantity->number * std::pow(binary ? 1024.0 : 1000.0, power);
  if (rest == "B/s" || rest == "Bps") return count;
  if (rest == "b/s" || rest == "bps" || rest == "bit/s" || rest == "bit") return count / 8;
  return std::nullopt;
}

}  // namespace uma
