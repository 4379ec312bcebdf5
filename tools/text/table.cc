// Widths count characters, not bytes. No line ends in a space.
#include "tools/text/table.h"

#include <algorithm>

#include "tools/text/text.h"

namespace uma::tools {

TextTable::TextTable(std::vector<Column> columns, size_t gap)
    : columns_(std::move(columns)), gap_(gap) {
  widen_for(headings());
}

std::vector<std::string> TextTable::lines(const std::vector<Cells>& rows) const {
  TextTable fitted = *this;
  for (const Cells& row : rows) fitted.widen_for(row);
  std::vector<std::string> text{fitted.heading()};
  for (const Cells& row : rows) text.push_back(fitted.line(row));
  return text;
}

std::string TextTable::heading() const { return line(headings()); }

std::string TextTable::line(const Cells& cells) const {
  std::string text;
  for (size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    const std::string& cell = cells.at(index);
    const size_t padding = column.width - std::min(column.width, columns_of(cell));
    const size_t before = column.align == kRight ? padding : 0;
    text.append(before, ' ').append(cell).append(padding - before + gap_, ' ');
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

void TextTable::widen_for(const Cells& cells) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    columns_[index].width = std::max(columns_[index].width, columns_of(cells.at(index)));
  }
}

Cells TextTable::headings() const {
  Cells cells(columns_.size());
  std::ranges::transform(columns_, cells.begin(), &Column::heading);
  return cells;
}

}  // namespace uma::tools
