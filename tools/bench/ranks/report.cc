// The three forms of a table: aligned text, JSON and CSV.
#include "tools/bench/ranks/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "tools/text/table.h"

namespace uma::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

tools::TextTable layout_of(const std::vector<Column>& columns) {
  using tools::TextTable;
  std::vector<TextTable::Column> layout;
  layout.reserve(columns.size());
  for (const Column& column : columns) {
    layout.push_back({column.name, column.width < 0 ? TextTable::kLeft : TextTable::kRight,
                      static_cast<size_t>(std::abs(column.width))});
  }
  return TextTable(layout, 1);
}

std::string text_of(const Cell& cell, int decimals) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* count = std::get_if<uint64_t>(&cell)) return std::to_string(*count);
  const double number = std::get<double>(cell);
  return std::isnan(number) ? "-" : fmt::format("{:.{}f}", number, decimals);
}

std::string to_json(const std::vector<Table>& tables) {
  Json document = {{"version", kFormatVersion}};
  for (const char* always : {"skipped", "targets"}) document[always] = Json::array();
  for (const Table& table : tables) {
    for (const std::vector<Cell>& cells : table.rows) {
      Json& row = document[table.name].emplace_back();
      for (size_t i = 0; i < cells.size(); ++i) {
        std::visit([&](const auto& value) { row[table.columns[i].name] = value; }, cells[i]);
      }
    }
  }
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string csv_field(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) {
    return std::isnan(*number) ? "" : fmt::format("{:.6g}", *number);
  }
  std::string text = text_of(cell, 0);
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

// One header with every table's columns, so that any CSV reader takes the whole file.
std::string to_csv(const std::vector<Table>& tables) {
  Words names = {"table"};
  for (const Table& table : tables) {
    for (const Column& column : table.columns) {
      if (std::ranges::count(names, column.name) == 0) names.push_back(column.name);
    }
  }
  std::string text;
  const auto add_line = [&](const Words& fields) {
    for (const std::string& field : fields) text += field + ',';
    text.back() = '\n';
  };
  add_line(names);
  for (const Table& table : tables) {
    for (const std::vector<Cell>& cells : table.rows) {
      Words fields(names.size());
      fields[0] = table.name;
      for (size_t i = 0; i < cells.size(); ++i) {
        fields[std::ranges::find(names, table.columns[i].name) - names.begin()] =
            csv_field(cells[i]);
      }
      add_line(fields);
    }
  }
  return text;
}

void write_to(const std::string& path, const std::string& text, std::ios::openmode mode) {
  if (path.empty()) return;
  std::ofstream file(path, mode);
  if (!(file << text << std::flush)) throw_errno("cannot write " + path);
}

}  // namespace

std::string size_name(size_t bytes) {
  const char* units[] = {"B", "KiB", "MiB", "GiB"};
  size_t unit = 0;
  for (; unit + 1 < std::size(units) && bytes != 0 && bytes % 1024 == 0; ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, units[unit]);
}

Report::Report(const Plan& plan, bool speaks) : plan_(plan), speaks_(speaks) {
  if (!speaks_) return;
  for (const std::string& path : {plan.csv_file, plan.svg_file}) write_to(path, "", std::ios::app);
}

void Report::print(const std::string& line) const {
  if (!speaks_ || plan_.json) return;
  progress("");
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void Report::progress(const std::string& text) const {
  if (speaks_ && plan_.terminal) fmt::print(stderr, "\r\033[K{}", text);
}

void Report::begin_table(const std::string& name, const std::string& title,
                         std::vector<Column> columns) {
  print(fmt::format("{}# {}: {}\n{}", tables_.empty() ? "" : "\n", name, title,
                    layout_of(columns).heading()));
  tables_.push_back({name, std::move(columns)});
}

void Report::add_row(std::vector<Cell> cells) {
  Table& table = tables_.back();
  UMA_ASSERT(cells.size() == table.columns.size());
  Words texts(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) texts[i] = text_of(cells[i], table.columns[i].decimals);
  print(layout_of(table.columns).line(texts));
  table.rows.push_back(std::move(cells));
}

void Report::add_matrix(const std::vector<int>& nodes,
                        const std::vector<double>& gigabytes_per_second) {
  constexpr int kWidth = 7;
  Table table{"pairs", {{"from"}, {"to"}, {"GBps"}, {"line_share"}}};
  std::vector<Column> columns{{"node", kWidth}};
  for (const int node : nodes) columns.push_back({std::to_string(node), kWidth});
  std::vector<Words> rows;
  auto rate = gigabytes_per_second.begin();
  for (const int from : nodes) {
    rows.push_back({std::to_string(from)});
    for (const int to : nodes) {
      const double share = plan_.line_rate > 0 ? *rate * 1e9 / plan_.line_rate : kMissing;
      if (from != to) table.rows.push_back({uint64_t(from), uint64_t(to), *rate, share});
      rows.back().push_back(text_of(*rate++, 3));
    }
  }
  print("\n# pairs: GB/s from each row's node to each column's, one pair at a time");
  for (const std::string& line : layout_of(columns).lines(rows)) print(line);
  tables_.push_back(std::move(table));
}

void Report::judge(Level level, const std::string& what, double ratio, const char* relation,
                   double bound, bool met) {
  const char* verdict = met ? "met" : "missed";
  verdicts_.push_back({level == Level::kTarget ? "target" : "goal",
                       std::isnan(ratio) ? "skipped" : verdict, ratio, relation, bound, what});
}

void Report::at_most(Level level, const std::string& what, double ratio, double bound) {
  judge(level, what, ratio, "<=", bound, ratio <= bound);
}

void Report::at_least(Level level, const std::string& what, double ratio, double bound) {
  judge(level, what, ratio, ">=", bound, ratio >= bound);
}

void Report::skip(const std::string& what, const std::string& reason) {
  const std::vector<Cell> row = {what, reason};
  if (std::ranges::count(skips_, row) == 0) skips_.push_back(row);
}

void Report::finish() {
  if (!skips_.empty()) begin_table("skipped", "not measured", {{"what", -20}, {"reason", -1}});
  for (const auto& row : skips_) add_row(row);
  if (!verdicts_.empty()) {
    begin_table(
        "targets", "those that are set for this kind of fabric",
        {{"level", -6}, {"verdict", -7}, {"ratio", 7, 3}, {"is", 2}, {"bound", 6}, {"what", -1}});
  }
  for (const Level level : {Level::kTarget, Level::kGoal}) {
    for (const auto& row : verdicts_) {
      if ((row[0] == Cell("target")) == (level == Level::kTarget)) add_row(row);
    }
  }
  if (!speaks_) return;
  progress("");
  if (plan_.json) fmt::print("{}", to_json(tables_));
  write_to(plan_.csv_file, to_csv(tables_), std::ios::trunc);
  write_to(plan_.svg_file, plot_svg(tables_), std::ios::trunc);
}

}  // namespace uma::bench
