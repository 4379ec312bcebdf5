// Picks each column's cells out of JSON rows.
#include "tools/table.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/text/table.h"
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
  std::vector<TextTable::Column> layout;
  std::vector<Cells> cells(rows.size());
  for (const Column& column : columns) {
    layout.push_back({column.heading});
    for (size_t row = 0; row < rows.size(); ++row)
      cells[row].push_back(cell(rows[row], column.key));
  }
  fmt::print("\n");
  for (const std::string& line : TextTable(layout).lines(cells)) fmt::print("{}\n", line);
}

}  // namespace uma::tools
