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

uint64_t length_us(const Picture& picture, const Recording& recording) {
  return picture.time_us > recording.began_us ? picture.time_us - recording.began_us : 1;
}

Record heading(const Picture& picture, const Recording& recording) {
  const auto began = static_cast<time_t>(recording.began_us / 1'000'000);
  tm parts{};
  std::array<char, 64> date{};
  if (gmtime_r(&began, &parts) != nullptr) strftime(date.data(), date.size(), "%F %T UTC", &parts);
  const auto nodes =
      std::ranges::count_if(picture.nodes, [](auto& node) { return node.gpus != 0; });
  const size_t switches = picture.switches.size();
  return {{"title", printable(recording.title, 200)},
          {"name", text_if(!picture.name.empty(), printable(picture.name, 60))},
          {"gpus", counted(picture.gpus, "GPU")},
          {"nodes", counted(nodes, "node")},
          {"switches", fmt::format("{} switch{}", switches, switches == 1 ? "" : "es")},
          {"medium", printable(picture.medium, 12)},
          {"length", nanoseconds(length_us(picture, recording) * 1000)},
          {"date", date.data()}};
}

Records tiles(const Picture& picture, const Recording& recording) {
  const auto tile = [](const char* id, const char* label, uint64_t value, const std::string& shown,
                       const std::string& note) {
    return Record{{"id", id}, {"label", label}, {"value", to_string(value)}, {"shown", shown}, {"note", note}};
  };
  uint64_t operations = 0;
  for (const auto& [name, operation] : picture.operations) operations += operation.count;
  uint64_t retransmits = 0;
  for (const Picture::Node& node : picture.nodes) {
    for (const Picture::Link& link : node.links) retransmits += link.retransmits;
  }
  const double each_second = 1e6 / static_cast<double>(length_us(picture, recording));
  uint64_t faults = 0;
  for (const Picture::Fault& fault : picture.faults)
    faults += fault.kind != "back" ? fault.count : 0;
  const Picture::Operation moves = picture.operation("migration");
  return {
         tile("data-bytes", "Data moved", picture.data_bytes(), bytes(picture.data_bytes()),
              show_bytes(static_cast<double>(picture.data_bytes()) * each_second) +
                  "/s on average"),
 tile("operations", "Operations", operations, count(operations),
              show_count(static_cast<double>(operations) * each_second) + "/s on average"),
 tile("traps", "Traps", picture.traps, count(picture.traps),
              nanoseconds(picture.trap_nanoseconds) + " over all threads"),
 tile("cache-fills", "Cache fills", picture.cache_fills, count(picture.cache_fills),
              bytes(picture.cache_fill_bytes)),
 tile("migrations", "Migrations", moves.count, count(moves.count), bytes(moves.bytes)),
 tile("faults", "Faults", faults, count(faults), count(retransmits) + " frames resent")};
}

Records racks(const Picture& picture) {
  Records all;
  for (const auto& [number, chart] : draw_racks(picture)) {
    Records trunks;
    for (const auto& [one, other] : picture.trunks) {
      if (one == number || other == number) trunks.emplace_back(to_string(one == number ? other : one));
    }
    all.emplace_back(Record{{"number", to_string(number)}, {"trunks", trunks}, {"chart", chart}});
  }
  return all;
}

Record summary_of(const std::string& name, const Picture::Operation& operation) {
  const auto time = [&](double share) {
    return operation.timed() != 0 ? show_seconds(operation.quantile(share)) : "";
  };
  return {{"name", printable(name, 24)},
          {"count", count(operation.count)},
          {"data", operation.bytes != 0 ? bytes(operation.bytes) : ""},
          {"median", time(0.5)},
          {"tail", time(0.99)}};
}

mustache::data operations(const Picture& picture) {
  Records rows;
  for (const auto& [name, operation] : picture.operations) rows.emplace_back(summary_of(name, operation));
  return table(rows);
}

mustache::data latency(const Picture& picture) {
  Records figures;
  for (const auto& [name, chart] : draw_latencies(picture)) {
    figures.emplace_back(summary_of(name, picture.operations.at(name))).set("chart", chart);
  }
  if (figures.empty()) return false;
  return {"figures", figures};
}

mustache::data faults(const Picture& picture, const Recording& recording) {
  Records rows;
  for (const Picture::Fault& fault : picture.faults) {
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

mustache::data traps(const Picture& picture, const Recording& recording) {
  std::vector<Picture::Site> sites = picture.sites;
  for (Picture::Site& site : sites) {
    const auto found = recording.sources.find(site.place);
    if (found != recording.sources.end()) site.source = found->second;
  }
  Records rows;
  for (Picture::Site line : hot_lines(sites)) {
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

mustache::data allocations(const Picture& picture) {
  constexpr std::array kModes{"direct", "posted", "cached", "managed"};
  Records rows;
  rows.reserve(picture.allocations.size());
  for (const Picture::Allocation& entry : picture.allocations) {
    rows.emplace_back(Record{
        {"name", text_if(!entry.name.empty(), printable(entry.name, 127))},
        {"base", printable(entry.base, 20)},
        {"home", entry.pieces > 1 ? counted(entry.pieces, "piece") : picture.name_of(entry.port)},
        {"mode", kModes[(entry.flags & UMA_MODE_MASK) % kModes.size()]},
        {"size", bytes(entry.bytes)},
        {"read", bytes(entry.read)},
        {"written", bytes(entry.written)}});
  }
  return table(rows);
}

mustache::data migrations(const Picture& picture) {
  Records rows;
  const auto add = [&](const std::string& what, const std::string& amount) {
    rows.emplace_back(Record{{"what", printable(what, 40)}, {"amount", amount}});
  };
  const Picture::Operation moves = picture.operation("migration");
  if (moves.count != 0) {
    add("managed blocks moved", count(moves.count));
    add("managed bytes moved", bytes(moves.bytes));
  }
  for (const auto& [key, value] : picture.managed) {
    if (value == 0 || key.starts_with("migrat")) continue;
    std::string name = key == "faults" ? "page faults" : key;
    std::ranges::replace(name, '_', ' ');
    add(name, key.find("bytes") != key.npos ? bytes(value) : count(value));
  }
  if (picture.cache_fills != 0) {
    add("cache fills", count(picture.cache_fills));
    add("bytes filled", bytes(picture.cache_fill_bytes));
  }
  return table(rows);
}

mustache::data links(const Picture& picture) {
  std::vector<std::pair<NodeId, Picture::Link>> all;
  for (const Picture::Node& node : picture.nodes) {
    for (const Picture::Link& link : node.links) all.emplace_back(node.id, link);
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
  const Picture picture(recording.status);
  const Records rack_charts = racks(picture);
  const Record values{
      {"open_table", partial(kOpenTable)},
      {"close_table", partial(kCloseTable)},
      {"operations_section", partial(kOperationsSection)},
      {"style", kReportStyle},
      {"short_title", printable(recording.title, 80)},
      {"heading", heading(picture, recording)},
      {"tiles", tiles(picture, recording)},
      {"heat_map", draw_heat_map(picture)},
      {"group", text_if(picture.gpus_per_group > 1, to_string(picture.gpus_per_group))},
      {"racks", rack_charts},
      {"many_racks", rack_charts.size() > 1},
      // A small fabric leaves room beside the heat map.
      {"small", std::ranges::count_if(picture.nodes, &Picture::Node::gpus) <= 8},
      {"operations", operations(picture)},
      {"latency", latency(picture)},
      {"sampled", !recording.samples.empty()},
      {"timeline", draw_timeline(picture, recording)},
      {"faults", faults(picture, recording)},
      {"traps", traps(picture, recording)},
      {"allocations", allocations(picture)},
      {"migrations", migrations(picture)},
      {"links", links(picture)}};
  mustache::mustache page(kPage);
  page.set_custom_escape([](const std::string& text) { return html(text); });
  std::string text = page.render(values);
  UMA_ASSERT(page.is_valid());
  return text;
}

}  // namespace uma::tools
