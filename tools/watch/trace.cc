// A node is a process, and each of its ports has as many threads as it had operations in flight,
// since the slices of one thread must nest. Times count from the start of the recording.
#include "tools/watch/trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/report/recording.h"

namespace uma::tools {
namespace {

using Json = nlohmann::json;

// Process 0 would be taken for the kernel's idle task.
constexpr unsigned kFabricProcess = 1;
constexpr unsigned process_of(NodeId node) { return node + 2U; }
constexpr unsigned kKernelsProcess = process_of(kMaxNodes);
constexpr unsigned kFirstThread = 10'000;

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::pair<double, double> link_bytes(const Snapshot::Node& node) {
  std::pair<double, double> bytes;
  for (const Snapshot::Link& link : node.links) {
    bytes.first += static_cast<double>(link.sent);
    bytes.second += static_cast<double>(link.received);
  }
  return bytes;
}

}  // namespace

class Trace::Writer {
 public:
  Writer(std::ostream& out, uint64_t began_us) : out_(out), began_ns_(began_us * 1000) {}

  void event(const std::string& text) { out_ << std::exchange(separator_, ",\n") << text; }
  void name(const char* what, unsigned process, unsigned thread, const std::string& name) {
    event(text_of({{"ph", "M"},
                   {"name", what},
                   {"pid", process},
                   {"tid", thread},
                   {"args", {{"name", name}}}}));
  }
  // Perfetto drops an event with a negative time, which another host's clock could give.
  uint64_t since_start(uint64_t time_ns) const { return time_ns - std::min(time_ns, began_ns_); }
  double time(uint64_t time_us) const {
    return static_cast<double>(since_start(time_us * 1000)) / 1000;
  }

  void counter(unsigned process, const char* name, uint64_t time_us, const Json& values) {
    event(text_of(
        {{"ph", "C"}, {"name", name}, {"pid", process}, {"ts", time(time_us)}, {"args", values}}));
  }

  void faults(const std::vector<Snapshot::Fault>& faults) {
    name("thread_name", kFabricProcess, kFabricProcess, "faults");
    for (const Snapshot::Fault& fault : faults) {
      event(text_of(
          {{"ph", "i"},
           {"s", "t"},
           {"cat", fault.kind},
           {"name", fault.sentence},
           {"pid", kFabricProcess},
           {"tid", kFabricProcess},
           {"ts", time(fault.time_us)},
           {"args",
            {{"count", fault.count}, {"node", fault.node}, {"lasts_us", fault.lasts_us}}}}));
    }
  }

  void totals(const std::vector<Recording::Sample>& samples) {
    for (size_t index = 0; index < samples.size(); ++index) {
      const Recording::Sample& from = samples[index];
      const Recording::Sample& to = samples[std::min(index + 1, samples.size() - 1)];
      const auto rate = [&](uint64_t Recording::Sample::* field) {
        const double rise = static_cast<double>(to.*field) - static_cast<double>(from.*field);
        return rise > 0 && to.time_us > from.time_us
                   ? rise * 1e6 / static_cast<double>(to.time_us - from.time_us)
                   : 0.0;
      };
      counter(kFabricProcess, "all GPUs", from.time_us,
              {{"data bytes/s", rate(&Recording::Sample::data_bytes)},
               {"migrated bytes/s", rate(&Recording::Sample::migrated_bytes)},
               {"traps/s", rate(&Recording::Sample::traps)}});
    }
  }

 private:
  std::ostream& out_;
  uint64_t began_ns_;
  const char* separator_ = "\n";
};

size_t Trace::add_spans(const std::vector<messages::Span>& rows) {
  const size_t taken = std::min(rows.size(), kMaxSpans - spans_.size());
  for (size_t index = 0; index < taken; ++index) {
    const auto& [start_ns, length_ns, name, local, remote, bytes] = rows[index];
    const auto place = static_cast<size_t>(std::ranges::find(names_, name) - names_.begin());
    if (place == names_.size()) names_.push_back(name);
    spans_.push_back({start_ns, length_ns, bytes, local, remote, place});
  }
  return rows.size() - taken;
}

void Trace::add_rates(const Snapshot& before, const Snapshot& after) {
  if (after.time_us <= before.time_us || after.nodes.size() != before.nodes.size()) return;
  const double seconds = static_cast<double>(after.time_us - before.time_us) / 1e6;
  add_kernel_lines(before, after);
  busy_.resize(after.nodes.size());
  for (const Snapshot::Node& node : after.nodes) {
    // One that did not answer last time would seem to have sent everything just now.
    if (before.nodes[node.id].links.empty()) continue;
    const auto [sent, received] = link_bytes(node);
    const auto [sent_before, received_before] = link_bytes(before.nodes[node.id]);
    const Rate rate{before.time_us, node.id, std::max(sent - sent_before, 0.0) / seconds,
                    std::max(received - received_before, 0.0) / seconds};
    const bool busy = rate.sent + rate.received > 0;
    if ((busy || busy_[node.id]) && rates_.size() < kMaxRates) rates_.push_back(rate);
    busy_[node.id] = busy;
  }
}

void Trace::add_kernel_lines(const Snapshot& before, const Snapshot& after) {
  const auto name_of = [](const Snapshot::KernelLine& line) {
    return line.place.empty() ? line.kernel : fmt::format("{} at {}", line.kernel, line.place);
  };
  std::map<std::string, messages::LineTraffic> earlier;
  for (const auto& line : before.kernel_lines) earlier[name_of(line)] = {line.read, line.written};
  for (const Snapshot::KernelLine& line : after.kernel_lines) {
    const messages::LineTraffic old = earlier[name_of(line)];
    const uint64_t read = line.read - std::min(line.read, old.bytes_read);
    const uint64_t written = line.written - std::min(line.written, old.bytes_written);
    if (read + written == 0 || line_totals_.size() >= kMaxRates) continue;
    auto& [name, sum] = *kernel_lines_.try_emplace(name_of(line)).first;
    sum = {sum.bytes_read + read, sum.bytes_written + written};
    line_totals_.push_back({after.time_us, &name, sum});
  }
}

void Trace::write_spans(Writer& writer, const Snapshot& snapshot) {
  struct Lane {
    unsigned thread;
    uint64_t free_at_ns;
  };
  std::ranges::sort(spans_, {},
                    [](const Span& span) { return std::pair(span.local, span.start_ns); });
  std::vector<std::string> quoted(names_.size());
  std::ranges::transform(names_, quoted.begin(), text_of);
  unsigned next_thread = kFirstThread;
  std::vector<Lane> lanes;
  for (size_t index = 0; index < spans_.size(); ++index) {
    const Span& span = spans_[index];
    const unsigned process = process_of(span.local.node());
    if (index > 0 && span.local != spans_[index - 1].local) lanes.clear();
    const uint64_t start = writer.since_start(span.start_ns);
    auto lane =
        std::ranges::find_if(lanes, [&](const Lane& used) { return used.free_at_ns < start; });
    if (lane == lanes.end()) {
      lane = lanes.insert(lane, {next_thread++, 0});
      writer.name("thread_name", process, lane->thread, snapshot.name_of(span.local));
    }
    // With room for a reader's rounding.
    lane->free_at_ns = start + span.length_ns + 2;
    writer.event(fmt::format(R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{}.{:03},)"
                             R"("dur":{}.{:03},"args":{{"peer":"{}","bytes":{}}}}})",
                             quoted[span.name], process, lane->thread, start / 1000, start % 1000,
                             span.length_ns / 1000, span.length_ns % 1000,
                             snapshot.name_of(span.remote), span.bytes));
  }
}

// Some releases of Perfetto stop at a key that they do not know, so the events come first.
void Trace::write(std::ostream& out, const Recording& recording) {
  const Snapshot snapshot(recording.status);
  Writer writer(out, recording.began_us);
  out << R"({"traceEvents":[)";
  writer.name("process_name", kFabricProcess, kFabricProcess, "fabric");
  for (const Snapshot::Node& node : snapshot.nodes) {
    if (node.state == "absent") continue;
    const unsigned process = process_of(node.id);
    writer.name("process_name", process, process, fmt::format("node {} on {}", node.id, node.host));
  }
  writer.faults(snapshot.faults);
  writer.totals(recording.samples);
  for (const Rate& rate : rates_) {
    writer.counter(process_of(rate.node), "links", rate.time_us,
                   {{"bytes/s sent", rate.sent}, {"bytes/s received", rate.received}});
  }
  if (!line_totals_.empty())
    writer.name("process_name", kKernelsProcess, kKernelsProcess, "kernels");
  for (const LineTotal& total : line_totals_) {
    writer.counter(
        kKernelsProcess, total.name->c_str(), total.time_us,
        {{"bytes read", total.bytes.bytes_read}, {"bytes written", total.bytes.bytes_written}});
  }
  write_spans(writer, snapshot);
  out << "\n],\n\"metadata\":" << text_of(recording.to_metadata()) << "}\n";
}

}  // namespace uma::tools
