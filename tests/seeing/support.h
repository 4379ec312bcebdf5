// What the tests of counters, traces and reports share.
#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/fabric.h"

namespace uma::test {

using Json = nlohmann::json;

// Markup, quotes, a terminal's commands, a new line, a format, and a byte that is not UTF-8.
inline const std::string kAwkwardName = "<img src=x>\"'&\x1b[2J\xc2\x9b\n{}\\\xff";

inline std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text.substr(0, 20000);
}

// The exact figure behind one of a report's tiles.
inline uint64_t total_in(const std::string& page, const std::string& id) {
  const std::string start = "<data id=\"" + id + "\" value=\"";
  return std::stoull(page.substr(page.find(start) + start.size()));
}

}  // namespace uma::test
