// Reads a scenario with the topology's reader, and checks that each fault suits its target.
#include "tools/chaos/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "tools/launch/files.h"
#include "topology/fields.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using chaos::Fault;
using namespace topology;

constexpr unsigned kDaemons = Target::kManager | Target::kSwitch | Target::kNode;
constexpr unsigned kLinked = kDaemons | Target::kLink;
constexpr unsigned kPrograms = Target::kRank | Target::kProcess;

struct Rule {
  unsigned targets;
  std::vector<std::string_view> keys;
  std::string_view needs = {};
};

// A fault that could keep a heal from its target needs "for".
Rule rule_of(Fault fault) {
  switch (fault) {
    case Fault::kKill:
      return {kDaemons | kPrograms, {"job"}};
    case Fault::kFreeze:
      return {kDaemons | kPrograms, {"for", "job"}};
    case Fault::kRestart:
      return {kDaemons, {"for"}};
    case Fault::kStall:
      return {Target::kManager, {"for"}, "for"};
    case Fault::kPartition:
      return {kLinked, {"for", "direction"}, "for"};
    case Fault::kBlackHole:
      return {kLinked & ~Target::kManager, {"for", "direction"}, "for"};
    case Fault::kReset:
      return {kLinked, {}};
    case Fault::kDrop:
    case Fault::kCorrupt:
    case Fault::kDuplicate:
      return {kLinked, {"for", "direction", "rate"}, "rate"};
    case Fault::kDelay:
      return {kLinked, {"for", "direction", "rate", "by"}, "by"};
    case Fault::kThrottle:
      return {kLinked, {"for", "direction", "to"}, "to"};
    case Fault::kPoison:
      return {Target::kNode, {"for", "address", "gpu", "offset", "size"}};
    case Fault::kFailImport:
    case Fault::kFailBind:
      return {kPrograms, {"for", "job", "count"}};
    case Fault::kReapplyReplays:
      return {Target::kNode, {"for"}};
    case Fault::kHeal:
      break;
  }
  return {0, {}};
}

std::vector<std::string> split(const std::string& text, std::string_view separator) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + separator.size()) {
    end = text.find(separator, start);
    std::string& part = parts.emplace_back(text.substr(start, end - start));
    part.erase(part.find_last_not_of(' ') + 1).erase(0, part.find_first_not_of(' '));
  }
  return parts;
}

std::optional<Duration> parse_time(const std::string& text) {
  const auto ns = parse_nanoseconds(text, 1e9);
  if (!ns || *ns > 86'400e9) return std::nullopt;
  return std::chrono::nanoseconds(std::llround(*ns));
}

Duration as_time(const Value& value) {
  const auto time = parse_time(value.text);
  if (!time || *time == 0s) refuse(value, R"(a time above 0 and up to a day, such as "250ms")");
  return *time;
}

TimeRange as_range(const Value& value, Duration least) {
  const std::vector<std::string> ends = split(value.text, "..");
  const auto first = parse_time(ends.front());
  const auto last = parse_time(ends.back());
  // Would "100..200ms" start at 100 s?
  const bool half_bare = parse_number(ends.front()).value_or(0) > 0 && !parse_number(ends.back());
  if (ends.size() > 2 || !first || !last || half_bare || *first < least || *last < *first) {
    refuse(value, fmt::format(R"(a time {}up to a day, such as "250ms", or a range, "1s..3s")",
                              least > 0s ? "above 0 and " : ""));
  }
  return {*first, *last};
}

std::optional<int> parse_index(const std::string& word) {
  if (word == "all" || word == "any") return word == "all" ? Target::kAll : Target::kAny;
  const auto number = parse_whole(word);
  return number && *number <= 65'535 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<Target> parse_target(const std::string& text) {
  if (text == "manager") return Target{Target::kManager};
  if (text.starts_with("process:") && text.size() > 8) {
    return Target{.kind = Target::kProcess, .name = text.substr(8)};
  }
  const std::vector<std::string> words = split(text, "-");
  const auto number = parse_index(words.size() > 1 ? words[1] : "");
  const auto plane = parse_index(words.back());
  if (!number || !plane || words.size() > (words[0] == "link" ? 3 : 2)) return std::nullopt;
  if (words[0] == "link" && (words.size() == 3 || *number < 0)) {
    return Target{Target::kLink, *number, *plane};
  }
  if (words[0] == "switch") return Target{Target::kSwitch, *number};
  if (words[0] == "node") return Target{Target::kNode, *number};
  if (words[0] == "rank") return Target{Target::kRank, *number};
  return std::nullopt;
}

std::string list_targets(unsigned kinds) {
  constexpr std::array kForms = {"manager",  "switch-P", "node-N",
                                 "link-N-P", "rank-R",   "process:NAME"};
  std::string text;
  for (size_t bit = 0; bit < kForms.size(); ++bit) {
    if ((kinds >> bit & 1) != 0) text.append(text.empty() ? "" : ", ").append(kForms[bit]);
  }
  return text;
}

void read_targets(const Value& value, const std::string& fault, unsigned kinds, Event& event) {
  const bool is_list = value.kind == Value::Kind::kList && !value.items.empty();
  for (const Value& item : is_list ? as_list(value, 4096) : std::vector{value}) {
    for (const std::string& word : split(as_text(item, 4096), ",")) {
      const auto target = parse_target(word);
      if (target && (target->kind & kinds) != 0) {
        event.targets.push_back(*target);
        continue;
      }
      throw Mistake{item.offset, fmt::format("{} cannot be the target of {}, which takes {}",
                                             quote(word), fault, list_targets(kinds))};
    }
  }
}

void read_setting(const Value& value, chaos::Order& order) {
  constexpr std::array<std::string_view, 3> kDirections = {"out", "in", "both"};
  if (value.key == "direction") {
    const auto* choice = std::ranges::find(kDirections, as_choice(value, kDirections));
    order.direction = static_cast<unsigned>(choice - kDirections.begin()) + 1;
  }
  if (value.key == "rate") order.rate = as_number(value, 0, 1);
  if (value.key == "by") order.delay_ns = as_time(value) / 1ns;
  if (value.key == "to") {
    order.bytes_per_second = parse_bandwidth(value.text).value_or(0);
    if (order.bytes_per_second < 1000)
      refuse(value, R"(a bandwidth from "1kB/s", such as "10MB/s")");
  }
  if (value.key == "job") order.job = as_text(value, 255);
  if (value.key == "count") order.count = as_whole(value, 1, UINT32_MAX);
  if (value.key == "address") order.address = as_whole(value, 1, uint64_t{1} << 47);
  if (value.key == "gpu") order.gpu = as_count(value, 0, 511);
  if (value.key == "offset") order.offset = as_size(value, 0, 512 * kGiB);
  if (value.key == "size") order.bytes = as_size(value, 1, 512 * kGiB);
}

void check_event(const Fields& fields, const Value& entry, const Event& event) {
  const auto mistake = [&](const char* sentence) { throw Mistake{entry.offset, sentence}; };
  const auto hits = [&](unsigned kinds) {
    return std::ranges::any_of(event.targets,
                               [=](const Target& t) { return (t.kind & kinds) != 0; });
  };
  if (event.order.fault == Fault::kFreeze && hits(kDaemons) && fields.find("for") == nullptr) {
    mistake(R"(a frozen daemon hears no heal, so freeze needs "for")");
  }
  if (fields.find("job") != nullptr && hits(kDaemons)) mistake(R"(a daemon has no "job")");
  if (event.order.address != 0 && (fields.find("gpu") || fields.find("offset"))) {
    mistake(R"(give either "address", or "gpu" and "offset")");
  }
  if ((event.times > 1) != (fields.find("every") != nullptr)) {
    mistake(R"("every" and a "times" above 1 go together)");
  }
}

Scenario read_scenario(const Value& root) {
  // First, since a later version may have keys that this one lacks.
  const auto version = std::ranges::find(root.items, "version", &Value::key);
  if (version != root.items.end() && parse_whole(version->text) != 1) {
    refuse(*version, "1, which is the version that this release reads");
  }
  const Fields top(root, {"version", "seed", "start", "settle", "events"});
  Scenario scenario;
  if (const Value* v = top.find("seed")) scenario.seed = as_whole(*v, 0, UINT64_MAX);
  if (const Value* v = top.find("settle")) scenario.settle = as_time(*v);
  if (const Value* start = top.find("start")) {
    const Fields fields(*start, {"programs", "traffic"});
    if (const Value* v = fields.find("programs")) scenario.start_programs = as_count(*v, 0, 65'536);
    if (const Value* v = fields.find("traffic")) {
      scenario.start_traffic_bytes = as_size(*v, 0, 1024 * kGiB);
    }
  }
  for (const Value& entry : as_list(top.require("events"), 4096)) {
    scenario.events.push_back(read_event(entry));
  }
  return scenario;
}

}  // namespace

Event read_event(const Value& entry) {
  const Fields fields(
      entry, {"at", "fault", "target", "for", "times", "every", "chance", "direction", "rate", "by",
              "to", "job", "count", "address", "gpu", "offset", "size"});
  const std::string& name = as_choice(fields.require("fault"), chaos::kFaultNames);
  Event event;
  event.order.fault =
      static_cast<Fault>(std::ranges::find(chaos::kFaultNames, name) - chaos::kFaultNames.begin());
  const Rule rule = rule_of(event.order.fault);
  for (const Value& value : entry.items) {
    if (value.key == "at") {
      event.at = as_range(value, 0s);
    } else if (value.key == "every") {
      event.every = as_range(value, 1ns);
    } else if (value.key == "times") {
      event.times = as_count(value, 1, kMaxSteps);
    } else if (value.key == "chance") {
      event.chance = as_number(value, 0, 1);
    } else if (value.key == "target" && rule.targets != 0) {
      read_targets(value, name, rule.targets, event);
    } else if (value.key == "fault") {
      continue;
    } else if (std::ranges::count(rule.keys, value.key) == 0) {
      throw Mistake{value.key_offset, fmt::format("{} takes no {}", name, quote(value.key))};
    } else if (value.key == "for") {
      event.lasts = as_range(value, 1ns);
    } else {
      read_setting(value, event.order);
      event.settings += fmt::format(", {} {}", value.key, value.text);
    }
  }
  // A pointer says which node it is on.
  if (event.targets.empty() && event.order.address != 0) event.targets.emplace_back();
  if (event.targets.empty() && rule.targets != 0) {
    throw Mistake{entry.offset,
                  fmt::format("{} needs a target: {}", name, list_targets(rule.targets))};
  }
  if (!rule.needs.empty() && fields.find(rule.needs) == nullptr) {
    throw Mistake{entry.offset, fmt::format("{} needs {}", name, quote(rule.needs))};
  }
  check_event(fields, entry, event);
  return event;
}

Scenario parse_scenario(std::string_view bytes, const std::string& path) {
  std::string text;
  try {
    text = decode(bytes);
    Value root = parse_document(text, "docs/faults.md");
    root.key = "scenario";
    return read_scenario(root);
  } catch (const Mistake& mistake) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("{}:{}: {}", path, place_of(text, mistake.offset), mistake.sentence));
  }
}

Scenario load_scenario(const std::string& path) {
  const auto bytes = read_file(path);
  if (!bytes) throw_errno("cannot read the scenario " + path);
  return parse_scenario(*bytes, path);
}

}  // namespace uma::tools
