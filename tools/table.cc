#include "tools/table.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "topology/quantity.h"

namespace uma::tools {

using Json = nlohmann::json;

std::string cell(const Json& row, const char* key) {
  const auto value = row.find(key);
  if (value == row.end() || value->is_null()) return "-";
  if (value->is_array()) return std::to_string(value->size());
  if (!value->is_string()) return value->dump();
  const std::string quoted = quote(value->get<std::string>());
  return quoted.size() > 2 ? quoted.substr(1, quoted.size() - 2) : "-";
}

void print_table(const Json& rows, const std::vector<Column>& columns) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const Column& column : columns) {
    size_t start = 0;
    for (const std::string& line : lines)
      start = std::max(start, line.empty() ? 0 : line.size() + 2);
    for (size_t row = 0; row < lines.size(); ++row) {
      lines[row].resize(start, ' ');
      lines[row] += row == 0 ? column.heading : cell(rows[row - 1], column.key);
    }
  }
  fmt::print("\n");
  for (const std::string& line : lines) fmt::print("{}\n", line);
}

}  // namespace uma::tools
