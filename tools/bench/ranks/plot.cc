// Draws the results as one SVG picture.
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <ranges>

#include "tools/bench/ranks/report.h"
#include "tools/text/svg.h"

namespace uma::bench {
namespace {

using tools::Box;
using tools::Svg;

// In pixels: one panel, and the frame of the plot inside it.
constexpr double kPanelWidth = 720;
constexpr double kPanelHeight = 380;
constexpr double kLeft = 70;
constexpr double kTop = 40;
constexpr double kWidth = 520;
constexpr double kHeight = 290;
constexpr int kGridLines = 5;
// Okabe and Ito's palette, which colour-blind readers can tell apart.
constexpr const char* kColours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000"};

void label(Svg& svg, double x, double y, const std::string& text, const char* anchor = "middle",
           const char* colour = "#222") {
  svg.text(x, y, text, {{"text-anchor", anchor}, {"fill", colour}});
}

// The least 1, 2 or 5 times a power of ten that is at least `value`.
double round_step(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= value) return factor * power;
  }
  return 10 * power;
}

void draw_grid(Svg& svg, double step) {
  for (int line = 0; line <= kGridLines; ++line) {
    const double y = kTop + kHeight - kHeight * line / kGridLines;
    svg.path(fmt::format("M{} {}h{}", kLeft, y, kWidth), {{"stroke", "#ddd"}});
    label(svg, kLeft - 8, y + 4, fmt::format("{:g}", step * line), "end");
  }
}

Svg draw_sweep(const Table& table) {
  std::map<std::string, std::map<uint64_t, double>> series;
  std::map<uint64_t, double> x_of;
  double highest = 1e-6;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const double rate = table.at<double>(row, "busbw_GBps");
    const uint64_t block = table.at<uint64_t>(row, "block");
    series[table.at<std::string>(row, "by")][block] = rate;
    x_of[block] = std::log2(static_cast<double>(block));
    highest = std::max(highest, rate);
  }
  const double step = round_step(highest / kGridLines);
  Svg svg;
  label(svg, kLeft, 22, table.name + ": bus bandwidth in GB/s, by block size", "start");
  draw_grid(svg, step);
  const double first = x_of.begin()->second;
  const double span = x_of.rbegin()->second - first;
  for (auto& [block, x] : x_of) {
    x = kLeft + kWidth * (span > 0 ? (x - first) / span : 0.5);
    label(svg, x, kTop + kHeight + 20, size_name(block));
  }
  size_t index = 0;
  for (const auto& [name, line] : std::views::reverse(series)) {
    const char* colour = kColours[index++ % std::size(kColours)];
    std::string points;
    for (const auto& [block, rate] : line) {
      const double y = kTop + kHeight - kHeight * rate / (step * kGridLines);
      points += fmt::format("{:.1f},{:.1f} ", x_of[block], y);
      svg.circle(x_of[block], y, 3, {{"fill", colour}});
    }
    svg.polyline(points, {{"fill", "none"}, {"stroke", colour}, {"stroke-width", 2}});
    label(svg, kLeft + kWidth + 20, kTop + 18 * static_cast<double>(index), name, "start", colour);
  }
  return svg;
}

Svg draw_pairs(const Table& table) {
  std::map<uint64_t, double> place;
  double highest = 0;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    place.emplace(table.at<uint64_t>(row, "from"), static_cast<double>(place.size()));
    highest = std::max(highest, table.at<double>(row, "GBps"));
  }
  const double width = kWidth / static_cast<double>(place.size());
  const double height = kHeight / static_cast<double>(place.size());
  Svg svg;
  label(svg, kLeft, 22, "pairs: GB/s from each row's node to each column's", "start");
  for (const auto& [node, index] : place) {
    label(svg, kLeft - 8, kTop + (index + 0.5) * height + 4, std::to_string(node), "end");
    label(svg, kLeft + (index + 0.5) * width, kTop + kHeight + 20, std::to_string(node));
  }
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const double rate = table.at<double>(row, "GBps");
    const double x = kLeft + width * place[table.at<uint64_t>(row, "to")];
    const double y = kTop + height * place[table.at<uint64_t>(row, "from")];
    svg.rect({x, y, width, height},
             {{"fill", "#56b4e9"}, {"fill-opacity", rate / highest}, {"stroke", "#fff"}});
    label(svg, x + width / 2, y + height / 2 + 4, fmt::format("{:.3g}", rate));
  }
  return svg;
}

}  // namespace

std::string plot_svg(const std::vector<Table>& tables) {
  Svg panels;
  double height = 0;
  const auto add = [&](const Svg& panel) {
    panels.group(panel, {{"transform", fmt::format("translate(0 {})", height)}});
    height += kPanelHeight;
  };
  for (const Table& table : tables) {
    if (table.rows.empty() || table.name == "barrier") continue;
    if (std::ranges::count(kCollectiveNames, table.name) != 0) add(draw_sweep(table));
    if (table.name == "pairs") add(draw_pairs(table));
  }
  if (panels.empty()) {
    Svg note;
    label(note, kLeft, 22, "Only collectives and pairs are plotted.", "start");
    add(note);
  }
  const Box page{0, 0, kPanelWidth, height};
  Svg svg;
  svg.rect(page, {{"fill", "#fff"}});
  svg.group(panels, {{"font-family", "sans-serif"}, {"font-size", 12}});
  return svg.finish(page, {{"xmlns", "http://www.w3.org/2000/svg"},
                           {"width", page.width},
                           {"height", page.height}}) +
         "\n";
}

}  // namespace uma::bench
