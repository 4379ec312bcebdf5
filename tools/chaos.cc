// uma chaos: breaks a standing fabric, by one command or from a scenario.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "tools/chaos/player.h"
#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/job.h"
#include "tools/launch/standing_fabric.h"
#include "tools/options/fabric_options.h"
#include "tools/options/manager_options.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using topology::Value;

struct ChaosArguments {
  ManagerOptions manager;
  FabricOptions fabric;
  std::string file;
  std::optional<uint64_t> seed;
  unsigned ranks = 0;
  bool detach = false;
  Value event{.kind = Value::Kind::kObject};
};

struct Setting {
  const char* key;
  const char* value;
  const char* help;
};
constexpr std::array kSettings = {
    Setting{"for", "S", "How long it lasts; for restart, the time that the daemon is down"},
    Setting{"direction", "WAY", "Link faults: out, in or both, as the target sees it"},
    Setting{"rate", "SHARE", "drop, corrupt, duplicate, delay: of the frames, such as 5%"},
    Setting{"by", "S", "delay: how late, such as 20ms"},
    Setting{"to", "BANDWIDTH", "throttle: such as 10MB/s"},
    Setting{"address", "POINTER", "poison: where it starts"},
    Setting{"gpu", "G", "poison, without a pointer: among the node's GPUs"},
    Setting{"offset", "SIZE", "poison, without a pointer: in that GPU"},
    Setting{"size", "SIZE", "poison: how much (4 KiB)"},
    Setting{"count", "N", "fail-import, fail-bind: how many calls of each rank (1)"},
    Setting{"job", "NAME", "Only ranks of this job"},
};

void set(Value& event, const std::string& key, const std::string& text) {
  event.items.push_back({.kind = Value::Kind::kScalar, .text = text, .key = key});
}

Scenario scenario_of(const ChaosArguments& options) {
  Scenario scenario;
  try {
    if (options.event.items.empty()) {
      if (options.file.empty()) throw Failure(UMA_ERROR_INVALID_ARGUMENT, "name a scenario file");
      scenario = load_scenario(options.file);
    } else {
      scenario.events.push_back(read_event(options.event));
    }
  } catch (const topology::Mistake& mistake) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, mistake.sentence);
  }
  scenario.seed = options.seed.value_or(scenario.seed);
  return scenario;
}

// A dead daemon takes no order, but `uma up` has recorded how to start it.
bool revive(const ChaosArguments& options, const Scenario& scenario, const Timeline& timeline) {
  if (!options.file.empty() || !options.manager.address.empty()) return false;
  const Event& event = scenario.events.front();
  if (event.order.fault != chaos::Fault::kRestart) return false;
  const std::string& name = std::ranges::find(options.event.items, "target", &Value::key)->text;
  const Manager manager = options.manager.find();
  StandingFabric fabric(Folder::standing(options.manager.dir));
  if (fabric.restart_dead(name).empty()) return false;
  timeline.note("restart " + name);
  std::string trouble;
  for (const TimePoint end = Clock::now() + scenario.settle; Clock::now() < end;) {
    std::this_thread::sleep_for(20ms);
    try {
      const auto down = daemons_not_up(manager.status());
      if (std::ranges::any_of(down, [&](const auto& s) { return s.starts_with(name + " "); }))
        continue;
      timeline.note("  " + name + " is up");
      timeline.print("PASS");
      return true;
    } catch (const Failure& failure) {
      trouble = std::string(": ") + failure.what();
    }
  }
  throw Failure(UMA_ERROR_TIMEOUT, name + " has not come back" + trouble);
}

int play(const ChaosArguments& options) {
  const Scenario scenario = scenario_of(options);
  Timeline timeline(stdout, "");
  if (revive(options, scenario, timeline)) return 0;
  const Manager manager = options.manager.find();
  Loop loop;
  Player player(loop, manager, scenario,
                options.ranks > 0 ? options.ranks : scenario.start_programs, timeline);
  loop.run_until([&] { return options.detach ? player.caught_up() : player.done(); });
  if (!player.failure().empty()) {
    timeline.print("FAIL: " + player.failure());
    return kExitFailure;
  }
  if (!options.detach) timeline.print("PASS: " + player.summary());
  return 0;
}

int print_plan(const ChaosArguments& options) {
  const Scenario scenario = scenario_of(options);
  const Topology topology = options.fabric.topology();
  FabricShape shape{.planes = topology.planes,
                    .switches = static_cast<unsigned>(topology.switch_count()),
                    .ranks = options.ranks > 0 ? options.ranks : scenario.start_programs};
  for (const NodeSpec& node : topology.nodes) shape.racks.push_back(node.rack);
  const Timeline timeline(stdout, "");
  for (const Step& step : make_plan(scenario, shape)) {
    timeline.note_at(step.at, step.name + step.settings);
  }
  return 0;
}

void declare_draws(Command command, ChaosArguments& options) {
  declare_seed(command, options.seed);
  command.count("-n,--ranks", "RANKS", options.ranks, 1, kMaxRanks, "What rank-any picks from");
}

ChaosArguments& declare_file(Command command) {
  auto& options = command.make<ChaosArguments>();
  command.text("file", "FILE", options.file, "The scenario");
  declare_draws(command, options);
  return options;
}

void declare_fault(Command chaos, const std::string& name, const std::string& description) {
  Command command = chaos.subcommand(name, description);
  auto& options = command.make<ChaosArguments>();
  set(options.event, "fault", name);
  const auto setter = [&options](const char* key) {
    return [&options, key](const std::string& text) { set(options.event, key, text); };
  };
  command.option("target", "TARGET", setter("target"),
                 "manager, switch-P, node-N, link-N-P, rank-R or process:NAME; a number may be "
                 "all or any");
  for (const Setting& setting : kSettings) {
    command.option(std::string("--") + setting.key, setting.value, setter(setting.key),
                   setting.help);
  }
  command.flag("--detach", options.detach, "Return once it has begun, with no verdict");
  declare_draws(command, options);
  options.manager.declare(command);
  command.action([&options] { return play(options); });
}

}  // namespace

void declare_seed(Command command, std::optional<uint64_t>& seed) {
  const auto set_seed = [&seed](const std::string& text) {
    seed = parse_whole(text);
    if (!seed)
      throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                    "--seed must be a whole number, not " + quote(text));
  };
  command.option("--seed", "N", set_seed, "Draw the scenario's times and targets with this seed");
}

void declare_chaos(Command uma) {
  Command chaos = uma.subcommand("chaos", "Break a standing fabric on purpose");
  Command player = chaos.subcommand("play", "Play a scenario file");
  ChaosArguments& playing = declare_file(player);
  playing.manager.declare(player);
  player.action([&playing] { return play(playing); });

  Command planner = chaos.subcommand("plan", "Check a scenario file, and print what it would do");
  ChaosArguments& planning = declare_file(planner);
  planning.fabric.declare(planner);
  planner.action([&planning] { return print_plan(planning); });

  constexpr std::array<const char*, chaos::kFaultNames.size()> kDescriptions = {
      "End a daemon or a program with SIGKILL",
      "Stop a daemon or a program with SIGSTOP",
      "Crash a daemon and start it again",
      "Keep the manager alive, and its answers waiting",
      "Cut a daemon off from all others, or cut a link",
      "Lose all data on the target's links, while the manager sees it alive",
      "Close the target's connections once",
      "Lose a share of frames",
      "Flip a bit in a share of frames",
      "Repeat a share of frames",
      "Make frames late",
      "Limit the bandwidth of each link",
      "Make remote accesses to a range of memory fail",
      "Fail a rank's next imports",
      "Fail a rank's next multicast binds",
      "Plant a bug, to test a checker: a node applies replayed requests again",
      "End the faults that are in force"};
  for (size_t i = 0; i < kDescriptions.size(); ++i) {
    declare_fault(chaos, std::string(chaos::kFaultNames[i]), kDescriptions[i]);
  }
}

}  // namespace uma::tools
