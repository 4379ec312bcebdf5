// Gives the report's templates their values, as plain text that the template library escapes.
#include "tools/report/page.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <kainjow/mustache.hpp>

#include "base/failure.h"
#include "tools/launch/files.h"
#include "tools/report/charts.h"
#include "tools/report/hot_lines.h"
#include "tools/report/recording.h"
#include "tools/report/style.h"
#include "tools/report/templates.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

namespace mustache = kainjow::mustache;
using Record = mustache::object;
using Records = mustache::list;
using std::to_string;

constexpr size_t kRowsShown = 10;
constexpr size_t kMaxRows = 512;

std::string bytes(uint64_t value) { return show_bytes(static_cast<double>(value)); }
std::string count(uint64_t value) { return show_count(static_cast<double>(value)); }
std::string nanoseconds(uint64_t value) { return show_seconds(static_cast<double>(value) / 1e9); }

// A template takes empty text for true.
mustache::data text_if(bool wanted, const std::string& text) {
  return wanted ? mustache::data(text) : mustache::data(false);
}

// False if it has no rows. Those after the first `shown` are folded away.
mustache::data table(const Records& rows, size_t shown = kRowsShown) {
  if (rows.empty()) return false;
  const size_t kept = std::min(rows.size(), kMaxRows);
  if (kept <= shown + 2) shown = kept;
  const auto part = [&](size_t first, size_t end, const std::string& more) {
    const Records some(rows.data() + first, rows.data() + end);
    return Record{{"rows", some}, {"more", text_if(first != 0, more)}};
  };
  Records parts{part(0, shown, "")};
  if (shown < kept) {
    const std::string all = kept < rows.size() ? fmt::format(", of {}", rows.size()) : "";
    parts.emplace_back(part(shown, kept, fmt::format("{} more{}", kept - shown, all)));
  }
  return {"parts", parts};
}

uint64_t length_us(const Snapshot& snapshot, const Recording& recording) {
  return snapshot.time_us > recording.began_us ? snapshot.time_us - recording.began_us : 1;
}

Record heading(const Snapshot& snapshot, const Recording& recording) {
  const auto began = static_cast<time_t>(recording.began_us / 1'000'000);
  tm parts{};
  std::array<char, 64> date{};
  if (gmtime_r(&began, &parts) != nullptr) strftime(date.data(), date.size(), "%F %T UTC", &parts);
  const auto nodes =
      std::ranges::count_if(snapshot.nodes, [](auto& node) { return node.gpus != 0; });
  const size_t switches = snapshot.switches.size();
  return {{"title", printable(recording.title, 200)},
          {"name", text_if(!snapshot.name.empty(), printable(snapshot.name, 60))},
          {"gpus", counted(snapshot.gpus, "GPU")},
          {"nodes", counted(nodes, "node")},
          {"switches", fmt::format("{} switch{}", switches, switches == 1 ? "" : "es")},
          {"medium", printable(snapshot.medium, 12)},
          {"length", nanoseconds(length_us(snapshot, recording) * 1000)},
          {"date", date.data()}};
}

Records tiles(const Snapshot& snapshot, const Recording& recording) {
  const auto tile = [](const char* id, const char* label, uint64_t value, const std::string& shown,
                       const std::string& note) {
    return Record{{"id", id},
                  {"label", label},
                  {"value", to_string(value)},
                  {"shown", shown},
                  {"note", note}};
  };
  uint64_t operations = 0;
  for (const auto& [name, operation] : snapshot.operations) operations += operation.count;
  uint64_t retransmits = 0;
  for (const Snapshot::Node& node : snapshot.nodes) {
    for (const Snapshot::Link& link : node.links) retransmits += link.retransmits;
  }
  const double each_second = 1e6 / static_cast<double>(length_us(snapshot, recording));
  uint64_t faults = 0;
  for (const Snapshot::Fault& fault : snapshot.faults)
    faults += fault.kind != "back" ? fault.count : 0;
  const Snapshot::Operation moves = snapshot.operation("migration");
  return {
      tile("data-bytes", "Data moved", snapshot.data_bytes(), bytes(snapshot.data_bytes()),
           show_bytes(static_cast<double>(snapshot.data_bytes()) * each_second) + "/s on average"),
      tile("operations", "Operations", operations, count(operations),
           show_count(static_cast<double>(operations) * each_second) + "/s on average"),
      tile("traps", "Traps", snapshot.traps, count(snapshot.traps),
           nanoseconds(snapshot.trap_nanoseconds) + " over all threads"),
      tile("cache-fills", "Cache fills", snapshot.cache_fills, count(snapshot.cache_fills),
           bytes(snapshot.cache_fill_bytes)),
      tile("migrations", "Migrations", moves.count, count(moves.count), bytes(moves.bytes)),
      tile("faults", "Faults", faults, count(faults), count(retransmits) + " frames resent")};
}

Records racks(const Snapshot& snapshot) {
  Records all;
  for (const auto& [number, chart] : draw_racks(snapshot)) {
    Records trunks;
    for (const auto& [one, other] : snapshot.trunks) {
      if (one == number || other == number)
        trunks.emplace_back(to_string(one == number ? other : one));
    }
    all.emplace_back(Record{{"number", to_string(number)}, {"trunks", trunks}, {"chart", chart}});
  }
  return all;
}

Record summary_of(const std::string& name, const Snapshot::Operation& operation) {
  const auto time = [&](double share) {
    return operation.timed() != 0 ? show_seconds(operation.quantile(share)) : "";
  };
  return {{"name", printable(name, 24)},
          {"count", count(operation.count)},
          {"data", operation.bytes != 0 ? bytes(operation.bytes) : ""},
          {"median", time(0.5)},
          {"tail", time(0.99)}};
}

mustache::data operations(const Snapshot& snapshot) {
  Records rows;
  for (const auto& [name, operation] : snapshot.operations)
    rows.emplace_back(summary_of(name, operation));
  return table(rows);
}

mustache::data latency(const Snapshot& snapshot) {
  Records figures;
  for (const auto& [name, chart] : draw_latencies(snapshot)) {
    figures.emplace_back(summary_of(name, snapshot.operations.at(name))).set("chart", chart);
  }
  if (figures.empty()) return false;
  return {"figures", figures};
}

mustache::data faults(const Snapshot& snapshot, const Recording& recording) {
  Records rows;
  for (const Snapshot::Fault& fault : snapshot.faults) {
    const double since =
        static_cast<double>(fault.time_us) - static_cast<double>(recording.began_us);
    rows.emplace_back(Record{{"time", fmt::format("{:.3f} s", since / 1e6)},
                             {"kind", class_of(fault)},
                             {"node", text_if(fault.node >= 0, to_string(fault.node))},
                             {"sentence", fault.sentence},
                             {"count", text_if(fault.count > 1, to_string(fault.count))}});
  }
  return table(rows);
}

mustache::data traps(const Snapshot& snapshot, const Recording& recording) {
  std::vector<Snapshot::Site> sites = snapshot.sites;
  for (Snapshot::Site& site : sites) {
    const auto found = recording.sources.find(site.place);
    if (found != recording.sources.end()) site.source = found->second;
  }
  Records rows;
  for (Snapshot::Site line : hot_lines(sites)) {
    const std::string function = std::exchange(line.source.function, {});
    const std::string place = describe(line);
    rows.emplace_back(Record{{"place", place},
                             {"line", printable(place.substr(place.rfind('/') + 1), 80)},
                             {"function", printable(function, 80)},
                             {"reads", count(line.reads)},
                             {"writes", count(line.writes)},
                             {"time", nanoseconds(line.nanoseconds)},
                             {"advice", advice_for(line)}});
  }
  return table(rows, 6);
}

mustache::data kernels(const Snapshot& snapshot) {
  Records rows;
  rows.reserve(snapshot.kernel_lines.size());
  for (const Snapshot::KernelLine& line : snapshot.kernel_lines) {
    rows.emplace_back(Record{{"kernel", printable(line.kernel, 200)},
                             {"place", line.place},
                             {"line", printable(line.short_place(), 80)},
                             {"read", bytes(line.read)},
                             {"written", bytes(line.written)}});
  }
  return table(rows);
}

mustache::data allocations(const Snapshot& snapshot) {
  constexpr std::array kModes{"direct", "posted", "cached", "managed"};
  Records rows;
  rows.reserve(snapshot.allocations.size());
  for (const Snapshot::Allocation& entry : snapshot.allocations) {
    rows.emplace_back(Record{
        {"name", text_if(!entry.name.empty(), printable(entry.name, 127))},
        {"base", printable(entry.base, 20)},
        {"home", entry.pieces > 1 ? counted(entry.pieces, "piece") : snapshot.name_of(entry.port)},
        {"mode", kModes[(entry.flags & UMA_MODE_MASK) % kModes.size()]},
        {"size", bytes(entry.bytes)},
        {"read", bytes(entry.read)},
        {"written", bytes(entry.written)}});
  }
  return table(rows);
}

mustache::data migrations(const Snapshot& snapshot) {
  Records rows;
  const auto add = [&](const std::string& what, const std::string& amount) {
    rows.emplace_back(Record{{"what", printable(what, 40)}, {"amount", amount}});
  };
  const Snapshot::Operation moves = snapshot.operation("migration");
  if (moves.count != 0) {
    add("managed blocks moved", count(moves.count));
    add("managed bytes moved", bytes(moves.bytes));
  }
  for (const auto& [key, value] : snapshot.managed) {
    if (value == 0 || key.starts_with("migrat")) continue;
    std::string name = key == "faults" ? "page faults" : key;
    std::ranges::replace(name, '_', ' ');
    add(name, key.find("bytes") != key.npos ? bytes(value) : count(value));
  }
  if (snapshot.cache_fills != 0) {
    add("cache fills", count(snapshot.cache_fills));
    add("bytes filled", bytes(snapshot.cache_fill_bytes));
  }
  return table(rows);
}

mustache::data links(const Snapshot& snapshot) {
  std::vector<std::pair<NodeId, Snapshot::Link>> all;
  for (const Snapshot::Node& node : snapshot.nodes) {
    for (const Snapshot::Link& link : node.links) all.emplace_back(node.id, link);
  }
  std::ranges::stable_sort(all, std::greater{}, [](const auto& entry) {
    return std::pair(!entry.second.up, entry.second.sent + entry.second.received);
  });
  Records rows;
  rows.reserve(all.size());
  for (const auto& [node, link] : all) {
    rows.emplace_back(Record{{"node", to_string(node)},
                             {"plane", to_string(link.plane)},
                             {"up", link.up},
                             {"sent", bytes(link.sent)},
                             {"received", bytes(link.received)},
                             {"resent", count(link.retransmits)},
                             {"damaged", count(link.crc_errors)}});
  }
  return table(rows);
}

mustache::partial partial(const char* text) {
  return [text] { return std::string(text); };
}

}  // namespace

std::string render_report(const Recording& recording) {
  const Snapshot snapshot(recording.status);
  const Records rack_charts = racks(snapshot);
  const Record values{
      {"open_table", partial(kOpenTable)},
      {"close_table", partial(kCloseTable)},
      {"operations_section", partial(kOperationsSection)},
      {"style", kReportStyle},
      {"short_title", printable(recording.title, 80)},
      {"heading", heading(snapshot, recording)},
      {"tiles", tiles(snapshot, recording)},
      {"heat_map", draw_heat_map(snapshot)},
      {"group", text_if(snapshot.gpus_per_group > 1, to_string(snapshot.gpus_per_group))},
      {"racks", rack_charts},
      {"many_racks", rack_charts.size() > 1},
      // A small fabric leaves room beside the heat map.
      {"small", std::ranges::count_if(snapshot.nodes, &Snapshot::Node::gpus) <= 8},
      {"operations", operations(snapshot)},
      {"latency", latency(snapshot)},
      {"sampled", !recording.samples.empty()},
      {"timeline", draw_timeline(snapshot, recording)},
      {"faults", faults(snapshot, recording)},
      {"kernels", kernels(snapshot)},
      {"traps", traps(snapshot, recording)},
      {"allocations", allocations(snapshot)},
      {"migrations", migrations(snapshot)},
      {"links", links(snapshot)}};
  mustache::mustache page(kPage);
  page.set_custom_escape([](const std::string& text) { return html(text); });
  std::string text = page.render(values);
  UMA_ASSERT(page.is_valid());
  return text;
}

}  // namespace uma::tools
