// A chaos scenario, as its file describes it.
#pragma once

#include <string>
#include <vector>

#include "net/chaos/order.h"
#include "topology/document.h"

namespace uma::tools {

inline constexpr size_t kMaxSteps = 100'000;

struct Target {
  enum Kind : unsigned {
    kManager = 1,
    kSwitch = 2,
    kNode = 4,
    kLink = 8,
    kRank = 16,
    kProcess = 32,
  };
  // In place of a number: every one, or one that the seed picks.
  static constexpr int kAll = -1;
  static constexpr int kAny = -2;

  Kind kind = kNode;
  int number = kAll;  // of a link: its node
  int plane = kAll;   // of a link
  std::string name;   // of a process
};

// The seed picks a time in it.
struct TimeRange {
  Duration least{};
  Duration most{};
};

struct Event {
  TimeRange at;
  TimeRange lasts;
  TimeRange every;
  unsigned times = 1;
  double chance = 1;
  std::vector<Target> targets;
  chaos::Order order;    // all but what follows from the above
  std::string settings;  // "rate 5%", as written
};

struct Scenario {
  uint64_t seed = 0;
  // The clock starts once this many programs are attached, and the switches have forwarded this.
  unsigned start_programs = 0;
  uint64_t start_traffic_bytes = 0;
  Duration settle = 30s;  // for the fabric to heal in
  std::vector<Event> events;
};

// Each throws a Failure that gives the line and column.
Scenario parse_scenario(std::string_view bytes, const std::string& path);
Scenario load_scenario(const std::string& path);
// Throws a Mistake.
Event read_event(const topology::Value& entry);

}  // namespace uma::tools
