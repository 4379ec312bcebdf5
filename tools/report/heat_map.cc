// Who sent how much to whom.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/report/charts.h"
#include "tools/text/svg.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

using Flow = Snapshot::Flow;

constexpr double kMargin = 54;
constexpr double kSide = 500;
constexpr double kGap = 8;  // before the switches and other memory
constexpr double kMinExtraCell = 14;

// Linear, unless one flow would then make most of the others look alike.
class Scale {
 public:
  explicit Scale(const std::vector<Flow>& flows) {
    std::vector<double> bytes(flows.size());
    std::ranges::transform(flows, bytes.begin(), &Flow::bytes);
    std::ranges::sort(bytes);
    if (bytes.empty()) return;
    most_ = bytes.back();
    if (most_ > 30 * bytes[bytes.size() / 2]) least_ = bytes.front();
  }

  bool is_log() const { return least_ > 0; }
  double share(double bytes) const {
    return is_log() ? std::log(bytes / least_) / std::log(most_ / least_) : bytes / most_;
  }
  double bytes(double share) const {
    return is_log() ? least_ * std::pow(most_ / least_, share) : share * most_;
  }

 private:
  double least_ = 0;
  double most_ = 0;
};

// Rows and columns are laid out alike.
class Axis {
 public:
  explicit Axis(const Snapshot& snapshot) : groups_(std::max(snapshot.groups(), 1U)) {
    for (const int extra : {Flow::kOtherMemory, Flow::kSwitches}) {
      const auto touches = [&](const Flow& flow) { return flow.from == extra || flow.to == extra; };
      if (std::ranges::any_of(snapshot.traffic, touches)) extras_.push_back(extra);
    }
    const auto extras = static_cast<double>(extras_.size());
    const double room = kSide - extras * kGap;
    extra_cell_ = std::max(room / (groups_ + extras), kMinExtraCell);
    cell_ = (room - extras * extra_cell_) / groups_;
  }

  const std::vector<int>& extras() const { return extras_; }
  double size(int place) const { return place >= 0 ? cell_ : extra_cell_; }
  double start(int place) const {
    if (place >= 0) return kMargin + place * cell_;
    const auto index = static_cast<double>(std::ranges::find(extras_, place) - extras_.begin());
    return kMargin + groups_ * cell_ + kGap + index * (kGap + extra_cell_);
  }
  double middle(int place) const { return start(place) + size(place) / 2; }

 private:
  unsigned groups_;
  std::vector<int> extras_;
  double cell_;
  double extra_cell_;
};

void label_both_axes(Svg& svg, const Axis& axis, int place, const std::string& text) {
  svg.text(axis.middle(place), kMargin - 7, text, {{"class", "mid"}});
  svg.text(kMargin - 7, axis.middle(place) + 4, text, {{"class", "end"}});
}

void draw_frame(Svg& svg, const Snapshot& snapshot, const Axis& axis) {
  const int groups = static_cast<int>(snapshot.groups());
  const double side = axis.start(groups) - kMargin;
  svg.rect({kMargin, kMargin, side, side}, {{"class", "empty"}});
  int step = 1;
  while (step * axis.size(0) < 26) step *= 2;
  for (int group = 0; group < groups; group += step) {
    label_both_axes(svg, axis, group, std::to_string(group * snapshot.gpus_per_group));
  }
  for (const int extra : axis.extras()) {
    svg.rect({axis.start(extra), kMargin, axis.size(extra), side}, {{"class", "empty"}});
    svg.rect({kMargin, axis.start(extra), side, axis.size(extra)}, {{"class", "empty"}});
    const bool roomy = axis.size(extra) > 30;
    label_both_axes(svg, axis, extra,
                    extra == Flow::kSwitches ? (roomy ? "switch" : "sw") : (roomy ? "host" : "ho"));
  }
  const double middle = kMargin + side / 2;
  svg.text(middle, 22, "to GPU", {{"class", "mid axis"}});
  svg.text(-middle, 14, "from GPU", {{"class", "mid axis"}, {"transform", "rotate(-90)"}});
}

void draw_cell(Svg& svg, const Snapshot& snapshot, const Axis& axis, const Scale& scale,
               const Flow& flow) {
  const auto bytes = static_cast<double>(flow.bytes);
  const double width = axis.size(flow.to);
  const double inset = width > 16 ? 1 : 0;
  svg.rect({axis.start(flow.to) + inset, axis.start(flow.from) + inset, width - 2 * inset,
            axis.size(flow.from) - 2 * inset},
           {{"fill", heat_color(scale.share(bytes))}},
           fmt::format("{} to {}: {} bytes", snapshot.name_of_group(flow.from),
                       snapshot.name_of_group(flow.to), flow.bytes));
  if (width < 48) return;
  svg.text(axis.middle(flow.to), axis.middle(flow.from) + 4, show_bytes(bytes),
           {{"class", class_of_text_on(scale.share(bytes))}});
}

void outline_nodes(Svg& svg, const Snapshot& snapshot, const Axis& axis) {
  const double each = axis.size(0) / snapshot.gpus_per_group;
  for (const Snapshot::Node& node : snapshot.nodes) {
    const double start = kMargin + node.first_gpu * each;
    const double side = node.gpus * each;
    if (side >= 7) svg.rect({start, start, side, side}, {{"class", "own"}});
  }
}

void draw_legend(Svg& svg, const Scale& scale) {
  constexpr int kSteps = 40;
  constexpr double kLength = 240;
  constexpr double kLeft = kMargin + (kSide - kLength) / 2;
  constexpr double kTop = kMargin + kSide + 16;
  for (int step = 0; step < kSteps; ++step) {
    svg.rect({kLeft + step * kLength / kSteps, kTop, kLength / kSteps, 10},
             {{"fill", heat_color((step + 0.5) / kSteps)}});
  }
  svg.text(kLeft - 8, kTop + 9, show_bytes(scale.bytes(0)), {{"class", "end"}});
  svg.text(kLeft + kLength + 8, kTop + 9,
           show_bytes(scale.bytes(1)) + (scale.is_log() ? ", log scale" : ""));
}

}  // namespace

std::string heat_color(double share) {
  constexpr std::array<std::array<double, 3>, 5> kStops{
      {{226, 244, 214}, {143, 213, 184}, {52, 165, 190}, {33, 98, 168}, {21, 36, 100}}};
  const double place = std::clamp(share, 0.0, 1.0) * (kStops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(place), kStops.size() - 2);
  std::string color = "#";
  for (size_t part = 0; part < 3; ++part) {
    const double mixed =
        std::lerp(kStops[stop][part], kStops[stop + 1][part], place - static_cast<double>(stop));
    color += fmt::format("{:02x}", std::lround(mixed));
  }
  return color;
}

const char* class_of_text_on(double share) {
  return share > 0.5 ? "mid cell light" : "mid cell dark";
}

std::string draw_heat_map(const Snapshot& snapshot) {
  const Axis axis(snapshot);
  const Scale scale(snapshot.traffic);
  Svg svg;
  draw_frame(svg, snapshot, axis);
  for (const Flow& flow : snapshot.traffic) draw_cell(svg, snapshot, axis, scale, flow);
  outline_nodes(svg, snapshot, axis);
  if (!snapshot.traffic.empty()) draw_legend(svg, scale);
  return svg.finish({0, 0, kMargin + kSide + 6, kMargin + kSide + 32},
                    {{"class", "heat"}, {"aria-label", "Bytes from each GPU to each"}});
}

}  // namespace uma::tools
