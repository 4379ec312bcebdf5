// Watches a fabric while it is being broken: the timeline, and whether it has healed.
#pragma once

#include <map>
#include <set>

#include "net/messages/chaos.h"
#include "tools/launch/manager.h"

namespace uma::tools {

// Prints lines as they happen, each with the time since the start.
class Timeline {
 public:
  Timeline(std::FILE* stream, std::string prefix) : stream_(stream), prefix_(std::move(prefix)) {}

  void start() { start_ = Clock::now(); }
  TimePoint started() const { return start_; }
  void note(const std::string& sentence) const { note_at(Clock::now() - start_, sentence); }
  void note_at(Duration time, const std::string& sentence) const;
  void print(const std::string& line) const;

 private:
  std::FILE* stream_;
  std::string prefix_;
  TimePoint start_ = Clock::now();
};

class Observer {
 public:
  // What is down already is nobody's fault.
  Observer(const Timeline& timeline, const messages::DaemonStates& states);

  // Notes what has changed since the last look.
  void look(const messages::DaemonStates& states);
  void expect_death(const std::string& daemon) { killed_.insert(daemon); }
  bool was_killed(const std::string& daemon) const { return killed_.contains(daemon); }
  bool was_lost(const std::string& daemon) const { return lost_.contains(daemon); }
  bool any_lost() const { return !lost_.empty(); }
  // From a status: a daemon or link that should be up and is not, or nothing.
  std::string trouble(const Json& status) const;

 private:
  struct State {
    bool up;
    Epoch epoch;
  };

  const Timeline& timeline_;
  unsigned planes_;
  std::map<std::string, State> states_;
  std::set<std::string> killed_;
  std::set<std::string> lost_;
};

}  // namespace uma::tools
