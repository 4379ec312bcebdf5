// Prints lists from a fabric's status as tables.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace uma::tools {

struct Column {
  const char* heading;
  const char* key;
};

// One value as text that is safe to print; "-" if it is missing.
std::string cell(const nlohmann::json& row, const char* key);
void print_table(const nlohmann::json& rows, const std::vector<Column>& columns);

}  // namespace uma::tools
