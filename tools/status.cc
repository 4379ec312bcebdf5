// uma status: shows a fabric's daemons and counters.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/manager.h"
#include "tools/options/manager_options.h"
#include "tools/pool.h"
#include "tools/table.h"
#include "tools/waits.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

struct StatusArguments {
  ManagerOptions manager;
  std::string check;
  Duration wait{};
  bool json = false;
  bool waits = false;
};

// A line for each cipher in use, and for each reason why links are plain.
void print_protection(const Json& status) {
  constexpr size_t kMaxNamed = 8;
  std::map<std::string, size_t> sealed;
  std::map<std::string, std::vector<std::string>> plain;
  const auto add = [&](const Json& link, const std::string& name) {
    if (link.contains("plain_because")) {
      plain[cell(link, "plain_because")].push_back(name);
    } else if (link.contains("cipher")) {
      ++sealed[cell(link, "cipher")];
    }
  };
  for (const Json& node : status.at("nodes")) {
    for (const Json& link : node.value("links", Json::array())) {
      add(link, fmt::format("link-{}-{}", cell(node, "id"), cell(link, "plane")));
    }
  }
  for (const Json& plane : status.at("switches")) {
    for (const Json& trunk : plane.value("trunks", Json::array())) {
      add(trunk, fmt::format("switch-{} to rack {}", cell(plane, "plane"), cell(trunk, "rack")));
    }
  }
  if (!sealed.empty() || !plain.empty()) fmt::print("\n");
  for (const auto& [cipher, count] : sealed) {
    fmt::print("{} sealed with {}\n", counted(count, "data link"), cipher);
  }
  for (auto& [reason, names] : plain) {
    const size_t count = names.size();
    names.resize(std::min(count, kMaxNamed));
    fmt::print("{} plain ({}): {}{}\n", counted(count, "data link"), reason, fmt::join(names, ", "),
               count > kMaxNamed ? ", ... (--json has all)" : "");
  }
}

void print_status(const Json& status) {
  const Json& manager = status.at("manager");
  fmt::print("Cluster {}: the manager is {} on {}, pid {}\n", cell(manager, "cluster_uuid"),
             cell(manager, "state"), cell(manager, "host"), cell(manager, "pid"));
  print_table(status.at("switches"), {{"PLANE", "plane"},
                                      {"STATE", "state"},
                                      {"HOST", "host"},
                                      {"PID", "pid"},
                                      {"PORTS", "ports"},
                                      {"BYTES FORWARDED", "bytes_forwarded"}});
  print_table(status.at("nodes"), {{"NODE", "id"},
                                   {"STATE", "state"},
                                   {"HOST", "host"},
                                   {"PID", "pid"},
                                   {"GPUS", "gpus"},
                                   {"CLIQUE", "clique"},
                                   {"PROGRAMS", "programs"}});
  print_pools(status);
  print_protection(status);
}

// For health checks.
int check(const Json& status, const std::string& name) {
  bool known = name == "manager" || name == "all";
  for (const Json& node : status.at("nodes")) known |= name == "node-" + cell(node, "id");
  for (const Json& plane : status.at("switches")) known |= name == "switch-" + cell(plane, "plane");
  if (!known) throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the fabric has no daemon " + quote(name));
  int result = 0;
  for (const std::string& sentence : daemons_not_up(status)) {
    if (name != "all" && !sentence.starts_with(name + " ")) continue;
    say(sentence);
    result = kExitFailure;
  }
  return result;
}

int show_status(const StatusArguments& options) {
  const Manager manager = options.manager.find();
  if (options.wait > 0s) {
    Loop loop;
    manager.wait_until_ready(loop, options.wait, [] {});
  }
  if (options.waits) return show_waits(options.manager, options.json);
  const Json status = manager.status();
  if (!options.check.empty()) return check(status, options.check);
  if (options.json) fmt::print("{}\n", status.dump(2));
  if (!options.json) print_status(status);
  return 0;
}

}  // namespace

void declare_status(Command uma) {
  Command command = uma.subcommand("status", "Show a fabric's daemons and counters");
  auto& options = command.make<StatusArguments>();
  options.manager.declare(command);
  command.flag("--json", options.json, "Print everything, as JSON");
  command.flag("--waits", options.waits, "Say what each rank waits for, and who has not arrived");
  command.seconds("--wait", options.wait, "First wait this long for every daemon and link");
  command.text("--check", "DAEMON", options.check,
               "Only exit 0 if it is up: manager, switch-P, node-N or all");
  command.action([&options] { return show_status(options); });
}

}  // namespace uma::tools
