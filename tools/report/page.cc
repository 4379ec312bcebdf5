// Whatever a user or a file has named goes through html(), and nothing else is ever quoted.
#include "tools/report/page.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include <algorithm>
#include <ctime>

#include "tools/launch/files.h"
#include "tools/report/charts.h"
#include "tools/report/hot_lines.h"
#include "tools/report/recording.h"
#include "tools/report/style.h"
#include "tools/report/text.h"

namespace uma::tools {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kRowsShown = 10;
constexpr size_t kMaxRows = 512;

std::string bytes(uint64_t value) { return show_bytes(static_cast<double>(value)); }
std::string count(uint64_t value) { return show_count(static_cast<double>(value)); }
std::string nanoseconds(uint64_t value) { return show_seconds(static_cast<double>(value) / 1e9); }

// A heading that starts with '#' is of a column of numbers. Later rows are folded away.
std::string table(const Cells& headings, const std::vector<Cells>& rows,
                  size_t shown = kRowsShown) {
  const auto part = [&](size_t first, size_t end) {
    const auto style = [&](size_t column) {
      return headings[column].starts_with('#') ? R"( class="number")" : "";
    };
    std::string text = "<table><tr>";
    for (size_t column = 0; column < headings.size(); ++column) {
      const std::string& heading = headings[column];
      text += fmt::format("<th{}>{}</th>", style(column), heading.substr(heading[0] == '#'));
    }
    for (size_t row = first; row < std::min(end, rows.size()); ++row) {
      text += "</tr>\n<tr>";
      for (size_t column = 0; column < headings.size(); ++column) {
        text += fmt::format("<td{}>{}</td>", style(column), rows[row][column]);
      }
    }
    return text + "</tr></table>";
  };
  if (rows.empty()) return {};
  if (rows.size() <= shown + 2) return part(0, rows.size());
  return fmt::format("{}<details><summary>{} more{}</summary>{}</details>", part(0, shown),
                     std::min(rows.size(), kMaxRows) - shown,
                     rows.size() > kMaxRows ? fmt::format(", of {}", rows.size()) : "",
                     part(shown, kMaxRows));
}

std::string section(const char* title, const std::string& about, const std::string& body,
                    const char* if_empty = "") {
  return fmt::format("<section><h2>{}</h2><p class=\"{}\">{}</p>\n{}</section>\n", title,
                     body.empty() ? "none" : "about", body.empty() ? if_empty : about, body);
}

uint64_t length_us(const Picture& picture, const Recording& recording) {
  return picture.time_us > recording.began_us ? picture.time_us - recording.began_us : 1;
}

std::string heading(const Picture& picture, const Recording& recording) {
  const auto began = static_cast<time_t>(recording.began_us / 1'000'000);
  tm parts{};
  std::array<char, 64> date{};
  if (gmtime_r(&began, &parts) != nullptr) strftime(date.data(), date.size(), "%F %T UTC", &parts);
  const auto nodes =
      std::ranges::count_if(picture.nodes, [](auto& node) { return node.gpus != 0; });
  return fmt::format(R"(<header><p class="brand">UMA FABRIC REPORT</p><h1>{}</h1>)"
                     "<p>{}{} on {} · {} switch{} · {} · {} from {}</p></header>\n",
                     html(recording.title, 200),
                     picture.name.empty() ? "" : html(picture.name, 60) + " · ",
                     counted(picture.gpus, "GPU"), counted(nodes, "node"), picture.switches.size(),
                     picture.switches.size() == 1 ? "" : "es", html(picture.medium, 12),
                     nanoseconds(length_us(picture, recording) * 1000), date.data());
}

std::string tiles(const Picture& picture, const Recording& recording) {
  const auto tile = [](const char* id, const char* label, uint64_t value, const std::string& shown,
                       const std::string& note) {
    return fmt::format(R"(<div><span>{}</span><data id="{}" value="{}">{}</data>)"
                       "<small>{}</small></div>\n",
                       label, id, value, shown, note);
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
  return R"(<div class="tiles">)" +
         tile("data-bytes", "Data moved", picture.data_bytes(), bytes(picture.data_bytes()),
              show_bytes(static_cast<double>(picture.data_bytes()) * each_second) +
                  "/s on average") +
         tile("operations", "Operations", operations, count(operations),
              show_count(static_cast<double>(operations) * each_second) + "/s on average") +
         tile("traps", "Traps", picture.traps, count(picture.traps),
              nanoseconds(picture.trap_nanoseconds) + " over all threads") +
         tile("cache-fills", "Cache fills", picture.cache_fills, count(picture.cache_fills),
              bytes(picture.cache_fill_bytes)) +
         tile("migrations", "Migrations", moves.count, count(moves.count), bytes(moves.bytes)) +
         tile("faults", "Faults", faults, count(faults), count(retransmits) + " frames resent") +
         "</div>\n";
}

std::string traffic(const Picture& picture) {
  std::string about =
      "Data bytes, in the direction they travelled. Outlines are nodes, whose own memory is "
      "reached without the fabric unless GPUs are isolated.";
  if (picture.gpus_per_group > 1) {
    about += fmt::format(" Each cell is of {} GPUs.", picture.gpus_per_group);
  }
  return section("Traffic", about, draw_heat_map(picture));
}

std::string operations(const Picture& picture) {
  std::vector<Cells> rows;
  for (const auto& [name, operation] : picture.operations) {
    const auto time = [&timed = operation](double share) {
      return timed.timed() != 0 ? show_seconds(timed.quantile(share)) : "";
    };
    rows.push_back({html(name, 24), count(operation.count),
                    operation.bytes != 0 ? bytes(operation.bytes) : "", time(0.5), time(0.99)});
  }
  return section("Operations", "What the programs asked of the fabric.",
                 table({"Kind", "#Count", "#Data", "#Median", "#99%"}, rows), "There were none.");
}

std::string timeline(const Picture& picture, const Recording& recording) {
  std::vector<Cells> rows;
  for (const Picture::Fault& fault : picture.faults) {
    const double since =
        static_cast<double>(fault.time_us) - static_cast<double>(recording.began_us);
    std::string sentence = fault.node >= 0 ? fmt::format("On node {}, ", fault.node) : "";
    sentence += html(fault.sentence);
    if (fault.count > 1) sentence += fmt::format(" <b>(the last of {})</b>", fault.count);
    rows.push_back({fmt::format("{:.3f} s", since / 1e6),
                    fmt::format(R"(<span class="tag {0}">{0}</span>)", class_of(fault)), sentence});
  }
  return section(
      "Timeline and faults",
      std::string(recording.samples.empty() ? "" : "Rates over all GPUs, each with its peak. ") +
          (rows.empty() ? "There were no faults." : "Point at a mark to read it."),
      draw_timeline(picture, recording) + table({"#Time", "Kind", "What happened"}, rows),
      "There were no faults.");
}

std::string traps(const Picture& picture, const Recording& recording) {
  std::vector<Picture::Site> sites = picture.sites;
  for (Picture::Site& site : sites) {
    const auto found = recording.sources.find(site.place);
    if (found != recording.sources.end()) site.source = found->second;
  }
  std::vector<Cells> rows;
  for (Picture::Site line : hot_lines(sites)) {
    const std::string function = std::exchange(line.source.function, {});
    const std::string place = describe(line);
    const size_t slash = place.rfind('/');
    rows.push_back({fmt::format(R"(<code title="{}"><b>{}</b></code><small>{}</small>)",
                                html(place), html(place.substr(slash + 1), 80), html(function, 80)),
                    count(line.reads), count(line.writes), nanoseconds(line.nanoseconds),
                    html(advice_for(line))});
  }
  return section("Lines that trap most",
                 "Each trap is one instruction on remote memory, and one round trip. The figures "
                 "are estimates from samples. Build with -g to see lines.",
                 table({"Where", "#Reads", "#Writes", "#Time", "What to use instead"}, rows, 6),
                 "No instruction touched remote memory.");
}

std::string allocations(const Picture& picture) {
  constexpr std::array kModes{"direct", "posted", "cached", "managed"};
  std::vector<Cells> rows;
  rows.reserve(picture.allocations.size());
  for (const Picture::Allocation& entry : picture.allocations) {
    rows.push_back({entry.name.empty() ? "<code>" + html(entry.base, 20) + "</code>"
                                       : "<b>" + html(entry.name, 127) + "</b>",
                    entry.pieces > 1 ? counted(entry.pieces, "piece") : picture.name_of(entry.port),
                    kModes[(entry.flags & UMA_MODE_MASK) % kModes.size()], bytes(entry.bytes),
                    bytes(entry.read), bytes(entry.written)});
  }
  return section(
      "Allocations",
      "The busiest, by what the fabric read and wrote. <code>uma_set_name</code> names one.",
      table({"Name", "Home", "Mode", "#Size", "#Read", "#Written"}, rows),
      "The fabric touched none.");
}

std::string migrations(const Picture& picture) {
  std::vector<Cells> rows;
  const Picture::Operation moves = picture.operation("migration");
  if (moves.count != 0) {
    rows.push_back({"managed blocks moved", count(moves.count)});
    rows.push_back({"managed bytes moved", bytes(moves.bytes)});
  }
  for (const auto& [key, value] : picture.managed) {
    if (value == 0 || key.starts_with("migrat")) continue;
    std::string name = key == "faults" ? "page faults" : key;
    std::ranges::replace(name, '_', ' ');
    rows.push_back({html(name, 40), key.find("bytes") != key.npos ? bytes(value) : count(value)});
  }
  if (picture.cache_fills != 0) {
    rows.push_back({"cache fills", count(picture.cache_fills)});
    rows.push_back({"bytes filled", bytes(picture.cache_fill_bytes)});
  }
  return section("Migrations and fills", "Of managed and cached memory.",
                 table({"What", "#How many"}, rows), "No managed or cached memory moved.");
}

std::string links(const Picture& picture) {
  std::vector<std::pair<NodeId, Picture::Link>> all;
  for (const Picture::Node& node : picture.nodes) {
    for (const Picture::Link& link : node.links) all.emplace_back(node.id, link);
  }
  std::ranges::stable_sort(all, std::greater{}, [](const auto& entry) {
    return std::pair(!entry.second.up, entry.second.sent + entry.second.received);
  });
  std::vector<Cells> rows;
  rows.reserve(all.size());
  for (const auto& [node, link] : all) {
    rows.push_back({fmt::format("node {}, plane {}{}", node, link.plane,
                                link.up ? "" : R"( <span class="tag lost">down</span>)"),
                    bytes(link.sent), bytes(link.received), count(link.retransmits),
                    count(link.crc_errors)});
  }
  return section("Links", "Whole packets, as each node counts them since the link came up.",
                 table({"Link", "#Sent", "#Received", "#Resent", "#CRC errors"}, rows),
                 "No node has reported.");
}

std::string group(const char* style, const std::string& sections) {
  return fmt::format("<div class=\"{}\">\n{}</div>\n", style, sections);
}

}  // namespace

std::string render_report(const Recording& recording) {
  const Picture picture(recording.status);
  std::string page = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      R"(<meta http-equiv="Content-Security-Policy" )"
      R"(content="default-src 'none'; style-src 'unsafe-inline'">)"
      R"(<meta name="viewport" content="width=device-width">)"
      "\n<title>UMA report: {}</title><style>{}</style></head><body>\n{}<main>\n",
      html(recording.title, 80), kReportStyle, heading(picture, recording));
  page += tiles(picture, recording);
  const std::string topology =
      section("Topology", "Darker GPUs and wider links carried more.", draw_topology(picture));
  // A small fabric leaves room beside the heat map.
  const bool small = std::ranges::count_if(picture.nodes, &Picture::Node::gpus) <= 8;
  page += group("pair",
                traffic(picture) + group("stack", topology + (small ? operations(picture) : "")));
  page += section("Latency", "From a node taking an operation to its answer, sampled.",
                  draw_latencies(picture), "No operation was timed.");
  page += timeline(picture, recording);
  page += traps(picture, recording);
  page += group("pair", group("stack", (small ? "" : operations(picture)) + allocations(picture)) +
                            group("stack", migrations(picture) + links(picture)));
  return page + "</main></body></html>\n";
}

}  // namespace uma::tools
