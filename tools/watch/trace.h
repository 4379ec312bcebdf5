// Collects a fabric's operations, and writes them in the JSON trace format that Perfetto opens.
#pragma once

#include <ostream>

#include "net/messages/profile.h"
#include "tools/report/snapshot.h"

namespace uma::tools {

struct Recording;

class Trace {
 public:
  // Later ones are left out. This many of each take about 100 MiB in the file.
  static constexpr size_t kMaxSpans = 1'000'000;
  static constexpr size_t kMaxRates = 1'000'000;

  // The spans of one node's answer. Returns how many it had no room for.
  size_t add_spans(const std::vector<messages::Span>& rows);
  void add_rates(const Snapshot& before, const Snapshot& after);

  void write(std::ostream& out, const Recording& recording);

 private:
  struct Span {
    uint64_t start_ns;
    uint64_t length_ns;
    uint64_t bytes;
    PortId local;
    PortId remote;
    size_t name;
  };
  // A node's links, from then until its next.
  struct Rate {
    uint64_t time_us;
    NodeId node;
    double sent;
    double received;
  };
  // A kernel's line, with what it has moved since the trace began.
  struct LineTotal {
    uint64_t time_us;
    const std::string* name;
    messages::LineTraffic bytes;
  };
  class Writer;

  void add_kernel_lines(const Snapshot& before, const Snapshot& after);
  void write_spans(Writer& writer, const Snapshot& snapshot);

  std::vector<std::string> names_;
  std::vector<Span> spans_;
  std::vector<Rate> rates_;
  std::map<std::string, messages::LineTraffic> kernel_lines_;  // by name, so far
  std::vector<LineTotal> line_totals_;
  std::vector<bool> busy_;  // by node: its last rate is not 0
};

}  // namespace uma::tools
