// Fills the tables of `uma top`, and shares the terminal's rows among them.
#include "tools/watch/screen.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "tools/launch/files.h"
#include "tools/report/hot_lines.h"
#include "tools/text/table.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

using Line = Screen::Line;

// A heading that starts with '#' is of a column of numbers.
struct Table {
  Cells headings;
  std::vector<Cells> rows;
  Line::Style style = Line::kPlain;
  size_t shown = 0;

  void print(std::vector<Line>& lines) const {
    if (shown == 0) return;
    std::vector<TextTable::Column> columns;
    for (const std::string& heading : headings) {
      if (heading[0] == '#') {
        columns.push_back({heading.substr(1), TextTable::kRight, 8});
      } else {
        columns.push_back({heading});
      }
    }
    if (shown < rows.size()) columns[0].heading += fmt::format(" ({}/{})", shown, rows.size());
    const Cells text =
        TextTable(columns).lines({rows.begin(), rows.begin() + static_cast<ptrdiff_t>(shown)});
    lines.emplace_back();
    for (size_t row = 0; row <= shown; ++row) {
      lines.push_back({text[row], row == 0 ? Line::kHeading : style});
    }
  }
};

class Tables {
 public:
  Tables(const Snapshot& total, const Snapshot& recent, double seconds)
      : total_(total), recent_(recent), seconds_(seconds) {}

  std::string byte_rate(uint64_t bytes) const {
    return show_bytes(static_cast<double>(bytes) / seconds_);
  }
  std::string rate(uint64_t count) const {
    return show_count(static_cast<double>(count) / seconds_);
  }

  Table ports() const {
    std::vector<std::pair<const Snapshot::Port*, const Snapshot::Port*>> ports;
    for (const Snapshot::Node& node : recent_.nodes) {
      for (size_t index = 0; index < node.ports.size(); ++index) {
        ports.emplace_back(&node.ports[index], &total_.nodes[node.id].ports[index]);
      }
    }
    std::ranges::stable_sort(ports, std::greater{}, [](const auto& port) {
      return std::pair(port.first->sent + port.first->received,
                       port.second->sent + port.second->received);
    });
    Table table{{"DEVICE", "NODE", "#OPS/s", "#SENT/s", "#RECV/s", "#SENT", "#RECV", "#USED"}};
    for (const auto& [now, all] : ports) {
      table.rows.push_back({total_.name_of(now->id), std::to_string(now->id.node()),
                            rate(now->operations), byte_rate(now->sent), byte_rate(now->received),
                            bytes(all->sent), bytes(all->received), bytes(all->used_bytes)});
    }
    return table;
  }

  Table operations() const {
    Table table{{"OPERATION", "#OPS/s", "#BYTES/s", "#MEDIAN", "#99%", "#COUNT", "#BYTES"}};
    std::multimap<uint64_t, std::string, std::greater<>> busiest;
    for (const auto& [name, all] : total_.operations)
      busiest.emplace(recent_.operation(name).count, name);
    for (const auto& [count, name] : busiest) {
      const Snapshot::Operation& all = total_.operations.at(name);
      const Snapshot::Operation now = recent_.operation(name);
      const auto time = [&](double share) {
        return now.timed() != 0 ? show_seconds(now.quantile(share)) : "-";
      };
      table.rows.push_back({printable(name, 16), rate(now.count), byte_rate(now.bytes), time(0.5),
                            time(0.99), show_count(static_cast<double>(all.count)),
                            bytes(all.bytes)});
    }
    return table;
  }

  Table switches() const {
    Table table{{"SWITCH", "STATE", "#PACKETS/s", "#BYTES/s", "#COLLECT/s", "#QUEUED", "#BYTES"}};
    for (size_t index = 0; index < recent_.switches.size(); ++index) {
      const Snapshot::Switch& now = recent_.switches[index];
      const Snapshot::Switch& all = total_.switches[index];
      table.rows.push_back({std::to_string(now.number), printable(now.state, 12), rate(now.packets),
                            byte_rate(now.bytes), byte_rate(now.collective_bytes),
                            bytes(now.queued_bytes), bytes(all.bytes + all.collective_bytes)});
    }
    return table;
  }

  Table allocations() const {
    Table table{{"ALLOCATION", "#SIZE", "#READ/s", "#WRITTEN/s"}};
    for (const Snapshot::Allocation& now : recent_.allocations) {
      table.rows.push_back({printable(now.name.empty() ? now.base : now.name, 40), bytes(now.bytes),
                            byte_rate(now.read), byte_rate(now.written)});
    }
    return table;
  }

  // Those that are busy now come first, and then those that have been.
  Table kernels() const {
    using KernelLine = Snapshot::KernelLine;
    std::map<std::pair<std::string, std::string>, KernelLine> recent;
    for (const KernelLine& now : recent_.kernel_lines) recent[{now.kernel, now.place}] = now;
    std::multimap<uint64_t, Cells, std::greater<>> busiest;
    for (const KernelLine& all : total_.kernel_lines) {
      const KernelLine& now = recent[{all.kernel, all.place}];
      busiest.emplace(
          now.read + now.written,
          Cells{printable(all.kernel, 32), printable(all.short_place(), 28), byte_rate(now.read),
                byte_rate(now.written), bytes(all.read + all.written)});
    }
    Table table{{"KERNEL", "LINE", "#READ/s", "#WRITTEN/s", "#BYTES"}};
    for (auto& [moved, cells] : busiest) table.rows.push_back(std::move(cells));
    return table;
  }

  Table lines(Symbolizer& symbolizer) const {
    std::vector<Snapshot::Site> sites = recent_.sites;
    for (Snapshot::Site& site : sites) site.source = find_source(symbolizer, site.place);
    Table table{{"#TRAPS/s", "LINE"}};
    for (Snapshot::Site& line : hot_lines(sites)) {
      line.source.file.erase(0, line.source.file.rfind('/') + 1);
      table.rows.push_back({rate(line.reads + line.writes), printable(describe(line))});
    }
    return table;
  }

  Table faults() const {
    Table table{{"#AGO", "FAULT"}, {}, Line::kTrouble};
    for (const auto& fault : std::views::reverse(total_.faults)) {
      const uint64_t age_us = total_.time_us - std::min(fault.time_us, total_.time_us);
      table.rows.push_back({show_seconds(static_cast<double>(age_us) / 1e6),
                            (fault.kind == "chaos" ? "chaos: " : "") + printable(fault.sentence)});
    }
    return table;
  }

 private:
  static std::string bytes(uint64_t value) { return show_bytes(static_cast<double>(value)); }

  const Snapshot& total_;
  const Snapshot& recent_;
  double seconds_;
};

// The tables take turns, so that each shows its first rows, and the first table most.
void share_rows(std::vector<Table>& tables, size_t room) {
  for (bool grew = true; std::exchange(grew, false);) {
    for (Table& table : tables) {
      for (int turn = &table == &tables.front() && table.shown > 0 ? 2 : 1; turn > 0; --turn) {
        const size_t cost = table.shown == 0 ? 3 : 1;
        if (table.shown == table.rows.size() || cost > room) break;
        room -= cost;
        ++table.shown;
        grew = true;
      }
    }
  }
}

}  // namespace

Screen::Screen(const Snapshot& total, const Snapshot& recent, double seconds, size_t max_rows,
               Symbolizer& symbolizer) {
  const Tables make(total, recent, seconds);
  size_t nodes = 0;
  size_t up = 0;
  uint64_t programs = 0;
  uint64_t retransmits = 0;
  for (const Snapshot::Node& node : recent.nodes) {
    nodes += node.is_vacant() ? 0 : 1;
    up += node.state == "up" ? 1 : 0;
    programs += node.programs;
    for (const Snapshot::Link& link : node.links) retransmits += link.retransmits;
  }
  lines.push_back({fmt::format("{}, {} of {} up, {}, {}", counted(total.gpus, "GPU"), up,
                               counted(nodes, "node"), counted(programs, "program"),
                               printable(total.medium, 12)),
                   up == nodes ? Line::kTitle : Line::kTrouble});
  lines.push_back(
      {fmt::format("Each second: {} of data, {} traps, {} cache fills, {} frames resent",
                   make.byte_rate(recent.data_bytes()), make.rate(recent.traps),
                   make.rate(recent.cache_fills), make.rate(retransmits))});
  std::vector<Table> tables{make.ports(),       make.operations(), make.switches(),
                            make.allocations(), make.kernels(),    make.lines(symbolizer),
                            make.faults()};
  share_rows(tables, max_rows - std::min(max_rows, lines.size()));
  for (const Table& table : tables) table.print(lines);
}

}  // namespace uma::tools
