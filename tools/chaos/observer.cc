// Compares what the manager says with what it said before.
#include "tools/chaos/observer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace uma::tools {
namespace {

template <class Visit>
void each_daemon(const messages::DaemonStates& states, const Visit& visit) {
  for (size_t i = 0; i < states.switches.size(); ++i) {
    visit(fmt::format("switch-{}", i), states.switches[i]);
  }
  for (size_t i = 0; i < states.nodes.size(); ++i)
    visit(fmt::format("node-{}", i), states.nodes[i]);
}

}  // namespace

void Timeline::note_at(Duration time, const std::string& sentence) const {
  print(fmt::format("{:8.3f} s  {}", to_seconds(time), sentence));
}

void Timeline::print(const std::string& line) const {
  std::fputs((prefix_ + line + "\n").c_str(), stream_);
  std::fflush(stream_);
}

Observer::Observer(const Timeline& timeline, const messages::DaemonStates& states)
    : timeline_(timeline), planes_(states.planes) {
  each_daemon(states, [this](const std::string& name, const messages::DaemonState& state) {
    states_[name] = {state.up, state.epoch};
    if (states_[name].up) return;
    killed_.insert(name);
    lost_.insert(name);
  });
}

void Observer::look(const messages::DaemonStates& states) {
  each_daemon(states, [this](const std::string& name, const messages::DaemonState& entry) {
    State& before = states_[name];
    const State now{entry.up, entry.epoch};
    const std::string& why = entry.why;
    // A new manager has yet to hear from it.
    if (!now.up && why.empty()) return;
    if (before.up && !now.up) timeline_.note("  " + why);
    if (now.up && now.epoch != before.epoch)
      timeline_.note("  " + name + " is up, with a new epoch");
    if (!now.up || now.epoch != before.epoch) lost_.insert(name);
    before = now;
  });
}

std::string Observer::trouble(const Json& status) const {
  std::set<std::string> down;
  for (const std::string& sentence : daemons_not_up(status)) {
    const std::string name = sentence.substr(0, sentence.find(' '));
    const bool given_up = was_lost(name) || sentence.ends_with("absent");
    if (!was_killed(name) || !given_up) {
      // A node probes for as long as it has no switch.
      if (!sentence.ends_with("probing")) return sentence;
    }
    down.insert(name);
  }
  for (const std::string& name : killed_) {
    if (name != "manager" && !down.contains(name) && !was_lost(name)) return name + " is still up";
  }
  for (const Json& node : status.at("nodes")) {
    for (const Json& link : node.value("links", Json::array())) {
      const unsigned plane = link.at("plane");
      const unsigned rack = node.at("rack");
      if (link.at("up") || down.contains(fmt::format("switch-{}", rack * planes_ + plane)))
        continue;
      return fmt::format("link-{}-{} is down", node.at("id").get<unsigned>(), plane);
    }
  }
  return {};
}

}  // namespace uma::tools
