// The files of `--suppress`, which list findings that a user has judged and wants left out.
#pragma once

#include "tools/check/locator.h"

namespace uma::tools {

// One line of such a file: KIND PATTERN [PATTERN].
struct Suppression {
  std::string file;
  size_t line = 0;
  std::optional<check::Finding::Kind> kind;  // none for "*"
  std::string one_side;
  std::string other_side = "*";

  bool matches(const LocatedFinding& finding) const;
};

// Both throw a Failure that names the file, and the line at fault.
std::vector<Suppression> parse_suppressions(std::string_view bytes, const std::string& file);
std::vector<Suppression> load_suppressions(const std::string& file);

}  // namespace uma::tools
