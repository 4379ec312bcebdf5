// The drawings that have time on one axis: latency histograms, and the timeline.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "protocol/profile/latency.h"
#include "tools/report/charts.h"
#include "tools/report/recording.h"
#include "tools/text/svg.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

void tick(Svg& svg, double x, double bottom, const std::string& label) {
  svg.path(fmt::format("M{:.1f} 0V{}", x, bottom), {{"class", "grid"}});
  svg.text(x, bottom + 15, label, {{"class", "mid"}});
}

// "10 ms" for "10.0 ms".
std::string round_seconds(double seconds) {
  for (const auto& [unit, name] : {std::pair{1.0, "s"}, {1e-3, "ms"}}) {
    if (seconds >= unit * 0.999) return fmt::format("{:g} {}", seconds / unit, name);
  }
  return seconds == 0 ? "0" : fmt::format("{:g} µs", seconds * 1e6);
}

// Of buckets `first` to `last`.
std::string draw_histogram(const Snapshot::Operation& operation, size_t first, size_t last) {
  constexpr double kLeft = 14;
  constexpr double kWidth = 232;
  constexpr double kHeight = 72;
  const double width = kWidth / static_cast<double>(last + 1 - first);
  Svg svg;
  const int stride = last - first > 36 ? 2 : 1;
  for (int decade = 0; decade <= 7; decade += stride) {
    const double place = 2 * std::log2(10) * decade + 1 - static_cast<double>(first);
    if (place < 0 || place * width > kWidth) continue;
    tick(svg, kLeft + place * width, kHeight, round_seconds(std::pow(10, decade - 6)));
  }
  const auto most = static_cast<double>(std::ranges::max(operation.latency));
  for (size_t bucket = first; bucket < operation.latency.size(); ++bucket) {
    const auto count = static_cast<double>(operation.latency[bucket]);
    if (count == 0) continue;
    const double height = std::max(1.0, (kHeight - 4) * count / most);
    svg.rect(
        {kLeft + static_cast<double>(bucket - first) * width, kHeight - height, width - 1, height},
        {{"class", "bar"}},
        fmt::format("up to {}: {:.3g}%", show_seconds(profile::latency_bound(bucket)),
                    100 * count / static_cast<double>(operation.timed())));
  }
  svg.path(fmt::format("M{} {}h{}", kLeft, kHeight, kWidth), {{"class", "base"}});
  return svg.finish({0, 0, 260, 92}, {{"aria-label", "Latency histogram"}});
}

class Timeline {
 public:
  static constexpr double kLeft = 104;
  static constexpr double kWidth = 1010;

  Timeline(const Snapshot& snapshot, const Recording& recording)
      : samples_(recording.samples),
        began_(static_cast<double>(recording.began_us)),
        length_(std::max(static_cast<double>(snapshot.time_us) - began_, 1e3)) {}

  // A strip of the counter's rate, if it rose at all.
  void add_rate(const char* name, uint64_t Recording::Sample::* counter, bool is_bytes,
                double height) {
    std::vector<double> rates;
    for (size_t index = 1; index < samples_.size(); ++index) {
      const auto rise = [&](auto field) {
        return static_cast<double>(samples_[index].*field) -
               static_cast<double>(samples_[index - 1].*field);
      };
      rates.push_back(std::max(rise(counter), 0.0) * 1e6 /
                      std::max(rise(&Recording::Sample::time_us), 1.0));
    }
    const double most = rates.empty() ? 0 : std::ranges::max(rates);
    if (most == 0) return;
    const double floor = bottom_ + height;
    std::string path = fmt::format("M{:.1f} {}", x_of(samples_[0].time_us), floor);
    for (size_t index = 0; index < rates.size(); ++index) {
      path += fmt::format("V{:.1f}H{:.1f}", floor - height * rates[index] / most,
                          x_of(samples_[index + 1].time_us));
    }
    svg_.path(fmt::format("{}V{}Z", path, floor), {{"class", fmt::format("area {}", name)}});
    label(name, bottom_ + 12, "name");
    label(((is_bytes ? show_bytes(most) : show_count(most)) + "/s"), bottom_ + 27, "");
    bottom_ = floor + 12;
  }

  void add_faults(const std::vector<Snapshot::Fault>& faults, std::string_view style,
                  const char* name) {
    const double middle = bottom_ + 8;
    Svg marks;
    for (const Snapshot::Fault& fault : faults) {
      const std::string_view own = class_of(fault);
      if (own != style && !(own == "back" && style == "lost")) continue;
      const double x = x_of(fault.time_us);
      marks.rect({x - 5, middle - 5, x_of(fault.time_us + fault.lasts_us) - x + 10, 10},
                 {{"rx", 5}, {"class", fmt::format("mark {}", own)}}, fault.sentence);
    }
    if (marks.empty()) return;
    svg_.path(fmt::format("M{} {}h{}", kLeft, middle, kWidth), {{"class", "grid"}});
    svg_.group(marks);
    label(name, middle + 4, "name");
    bottom_ += 22;
  }

  std::string finish() const {
    if (svg_.empty()) return {};
    const double seconds = length_ / 1e6;
    double step = std::pow(10, std::floor(std::log10(seconds / 5)));
    step *= seconds / step > 25 ? 5 : seconds / step > 12 ? 2 : 1;
    Svg chart;
    for (int index = 0; index * step <= seconds; ++index) {
      tick(chart, kLeft + kWidth * index * step / seconds, bottom_, round_seconds(index * step));
    }
    chart.group(svg_);
    return chart.finish({0, 0, kLeft + kWidth + 22, bottom_ + 20}, {{"aria-label", "Timeline"}});
  }

 private:
  double x_of(uint64_t time_us) const {
    return kLeft + kWidth * std::clamp((static_cast<double>(time_us) - began_) / length_, 0.0, 1.0);
  }
  void label(const std::string& text, double y, const char* style) {
    svg_.text(kLeft - 12, y, text, {{"class", fmt::format("end {}", style)}});
  }

  const std::vector<Recording::Sample>& samples_;
  double began_;
  double length_;
  double bottom_ = 4;
  Svg svg_;
};

}  // namespace

const char* class_of(const Snapshot::Fault& fault) {
  for (const char* kind : {"chaos", "lost", "back"}) {
    if (fault.kind == kind) return kind;
  }
  return "failed";
}

std::map<std::string, std::string> draw_latencies(const Snapshot& snapshot) {
  constexpr size_t kMinBuckets = 16;
  size_t first = profile::kLatencyBuckets;
  size_t last = 0;
  for (const auto& [name, operation] : snapshot.operations) {
    for (size_t bucket = 0; bucket < operation.latency.size(); ++bucket) {
      if (operation.latency[bucket] == 0) continue;
      first = std::min(first, bucket);
      last = std::max(last, bucket);
    }
  }
  last = std::max(last, first + kMinBuckets);
  std::map<std::string, std::string> charts;
  for (const auto& [name, operation] : snapshot.operations) {
    if (operation.timed() != 0) charts[name] = draw_histogram(operation, first, last);
  }
  return charts;
}

std::string draw_timeline(const Snapshot& snapshot, const Recording& recording) {
  Timeline timeline(snapshot, recording);
  timeline.add_rate("data", &Recording::Sample::data_bytes, true, 84);
  timeline.add_rate("migrations", &Recording::Sample::migrated_bytes, true, 40);
  timeline.add_rate("traps", &Recording::Sample::traps, false, 40);
  timeline.add_faults(snapshot.faults, "chaos", "chaos");
  timeline.add_faults(snapshot.faults, "lost", "daemons");
  timeline.add_faults(snapshot.faults, "failed", "failures");
  return timeline.finish();
}

}  // namespace uma::tools
