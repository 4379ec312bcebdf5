#include "tools/check/suppressions.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/failure.h"
#include "tools/check/kinds.h"
#include "tools/launch/files.h"
#include "tools/text/text.h"
#include "topology/document.h"

namespace uma::tools {
namespace {

constexpr size_t kMaxQuotedColumns = 80;
constexpr const char* kForm = "a line is KIND PATTERN [PATTERN], such as: write_race ring.cu";

[[noreturn]] void refuse_line(const std::string& sentence) {
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, sentence);
}

bool fits(const std::string& pattern, const std::string& text) {
  return !text.empty() && fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// The pattern may leave out the folders at the start.
bool fits_path(const std::string& pattern, const std::string& path) {
  return fits(pattern, path) || fits("*/" + pattern, path);
}

bool fits(const std::string& pattern, const LocatedStep& step) {
  return pattern == "*" || std::ranges::any_of(step.frames, [&](const Location& frame) {
           const SourceLine& source = frame.source;
           return fits(pattern, source.function) || fits(pattern, bare_name(source.function)) ||
                  fits_path(pattern, source.file) || fits_path(pattern, frame.key()) ||
                  fits_path(pattern, frame.module);
         });
}

// Up to a word that starts with #.
std::vector<std::string> words_of(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream rest(line);
  while (!(rest >> std::ws).eof() && rest.peek() != '#') {
    if (!(rest >> std::quoted(words.emplace_back()))) refuse_line("a quotation mark is not closed");
    // Such a pattern would match nothing, and nobody could see why.
    if (const std::string shown = printable(words.back(), SIZE_MAX); shown != words.back()) {
      refuse_line(fmt::format("\"{}\" has a character that cannot be printed",
                              printable(words.back(), kMaxQuotedColumns)));
    }
  }
  return words;
}

std::optional<check::Finding::Kind> kind_named(const std::string& word) {
  if (word == "*") return std::nullopt;
  std::string all;
  for (size_t kind = 0; kind < kKindNames.size(); ++kind) {
    if (word == kKindNames[kind].key) return static_cast<check::Finding::Kind>(kind);
    all += fmt::format("{}, ", kKindNames[kind].key);
  }
  refuse_line(fmt::format("\"{}\" is no kind of finding; {}. The kinds are {}and * for any",
                          printable(word, kMaxQuotedColumns), kForm, all));
}

Suppression parse_line(const std::vector<std::string>& words) {
  Suppression suppression{.kind = kind_named(words[0])};
  if (words.size() == 1) refuse_line(fmt::format("the pattern is missing; {}", kForm));
  if (words.size() > 3) {
    refuse_line(
        "there are more than two patterns; put one that has spaces in \"quotation marks\", "
        "and start a comment with #");
  }
  suppression.one_side = words[1];
  if (words.size() == 3) suppression.other_side = words[2];
  return suppression;
}

}  // namespace

bool Suppression::matches(const LocatedFinding& finding) const {
  if (kind && *kind != finding.kind()) return false;
  return (fits(one_side, finding.first()) && fits(other_side, finding.last())) ||
         (fits(one_side, finding.last()) && fits(other_side, finding.first()));
}

std::vector<Suppression> parse_suppressions(std::string_view bytes, const std::string& file) {
  std::istringstream lines;
  try {
    lines.str(topology::decode(bytes));
  } catch (const topology::Mistake& mistake) {
    refuse_line(fmt::format("{}: {}", printable(file), mistake.sentence));
  }
  std::vector<Suppression> all;
  size_t number = 1;
  try {
    for (std::string line; std::getline(lines, line); ++number) {
      const std::vector<std::string> words = words_of(line);
      if (words.empty()) continue;
      all.push_back(parse_line(words));
      all.back().file = file;
      all.back().line = number;
    }
  } catch (const Failure& failure) {
    refuse_line(fmt::format("{}:{}: {}", printable(file), number, failure.what()));
  }
  return all;
}

std::vector<Suppression> load_suppressions(const std::string& file) {
  const std::optional<std::string> bytes = read_file(file);
  if (!bytes) throw_errno("cannot read " + printable(file));
  return parse_suppressions(*bytes, file);
}

}  // namespace uma::tools
