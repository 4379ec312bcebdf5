// Writes sizes and users' text, and finds the name that a misspelling meant.
#include "topology/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace uma {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1])});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string format_size(uint64_t bytes) {
  const char* units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < std::size(units); ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, units[unit]);
}

std::string quote(std::string_view text) {
  constexpr size_t kMaxShown = 60;
  std::string shown = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (shown.size() > kMaxShown && (byte & 0xC0) != 0x80) return shown + "...\"";
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + '"';
}

std::string suggest(std::string_view word, std::span<const std::string_view> choices) {
  const std::string typed = lower(word.substr(0, 64));
  std::string_view nearest;
  size_t least = 2 + typed.size() / 4;
  std::string all;
  for (const std::string_view choice : choices) {
    const bool overlaps =
        typed.size() >= 3 && (choice.starts_with(typed) || typed.starts_with(choice));
    const size_t distance = std::min(edit_distance(typed, choice), overlaps ? 2 : least);
    if (distance < least || (overlaps && nearest.empty())) {
      least = distance;
      nearest = choice;
    }
    all += fmt::format("{}{}", all.empty() ? "" : ", ", choice);
  }
  return nearest.empty() ? "choose from " + all : fmt::format("did you mean \"{}\"?", nearest);
}

}  // namespace uma
