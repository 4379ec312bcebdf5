// Collects results as tables, and prints each row as soon as it is known.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "tools/bench/plan.h"

namespace uma::bench {

// A figure that was not measured. It carries through ratios, and is printed as "-" or null.
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

using Cell = std::variant<std::string, double, uint64_t>;

struct Column {
  std::string name;
  int width = 10;  // Negative: aligned left.
  int decimals = 2;
};

struct Table {
  std::string name;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;

  template <class Value>
  const Value& at(size_t row, std::string_view column) const {
    return std::get<Value>(
        rows[row].at(std::ranges::find(columns, column, &Column::name) - columns.begin()));
  }
};

// A goal is where the project is heading; missing one fails nothing.
enum class Level { kTarget, kGoal };

class Report {
 public:
  // Only one rank's report `speaks`. It throws a Failure now if a file cannot be written.
  Report(const Plan& plan, bool speaks);

  void begin_table(const std::string& name, const std::string& title, std::vector<Column> columns);
  void add_row(std::vector<Cell> cells);
  // Cell [from][to] is between nodes[from] and nodes[to]. Files get a row for each pair.
  void add_matrix(const std::vector<int>& nodes, const std::vector<double>& gigabytes_per_second);

  void at_most(Level level, const std::string& what, double ratio, double bound);
  void at_least(Level level, const std::string& what, double ratio, double bound);
  void skip(const std::string& what, const std::string& reason);
  // Shown on a terminal until the next line.
  void progress(const std::string& text) const;

  // Adds the tables of skips and targets, and writes the files.
  void finish();

 private:
  void print(const std::string& line) const;
  void judge(Level level, const std::string& what, double ratio, const char* relation, double bound,
             bool met);

  const Plan& plan_;
  bool speaks_;
  std::vector<Table> tables_;
  std::vector<std::vector<Cell>> verdicts_;
  std::vector<std::vector<Cell>> skips_;
};

// A panel for each collective's sweep, and one for the pairs.
std::string plot_svg(const std::vector<Table>& tables);
// "8 B", "4 KiB".
std::string size_name(size_t bytes);

}  // namespace uma::bench
