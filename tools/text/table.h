// Lays text out in columns, for a terminal.
#pragma once

#include <string>
#include <vector>

namespace uma::tools {

using Cells = std::vector<std::string>;

class TextTable {
 public:
  enum Align { kLeft, kRight };
  struct Column {
    std::string heading;
    Align align = kLeft;
    size_t width = 0;  // The least, in characters.
  };

  explicit TextTable(std::vector<Column> columns = {}, size_t gap = 2);

  // The heading and then each row, with columns as wide as their cells.
  std::vector<std::string> lines(const std::vector<Cells>& rows) const;

  // For a table that is printed as it grows. A cell that is too wide pushes the later ones along.
  std::string heading() const;
  std::string line(const Cells& cells) const;

 private:
  void widen_for(const Cells& cells);
  Cells headings() const;

  std::vector<Column> columns_;
  size_t gap_;
};

}  // namespace uma::tools
