// This node's part in shrinking a team: it says which of its ranks are left, and seats them anew.
#pragma once

#include <list>

#include "node/collective/jobs.h"

namespace uma::node {

class Shrinks {
 public:
  Shrinks(const Context& context, Jobs::OpenTeam open_team, Jobs::FindTeam find_team);

  // `key` is the node's name for the team that programs call `id`. `team` is null if the program is
  // not in it, and then this throws unless it is waiting here already.
  void arrive(const Program& program, collective::TeamId id, collective::TeamId key, Team* team,
              const Completion& done);
  void on_program_gone(const Program& program);

 private:
  struct Arrival {
    const Program* program;          // null once it is gone
    std::optional<Completion> done;  // empty unless it is in the call
  };
  struct Shrink {
    collective::TeamId id;
    Identity identity;  // of the first to arrive
    std::vector<collective::Place> places;
    std::map<uint32_t, Arrival> arrivals;  // by rank in the team
    TimePoint started;
    TimePoint ask_at;  // kNever while the manager is being asked
    bool logged = false;
  };

  messages::ShrinkState standing(collective::TeamId key) const;
  void tick();
  void ask(collective::TeamId key, Shrink& shrink);
  void hear(collective::TeamId key, const control::Reply<messages::ShrinkState>& reply);
  void finish(const Shrink& shrink, const std::vector<messages::Survivor>& decision);

  const Context& context_;
  Jobs::OpenTeam open_team_;
  Jobs::FindTeam find_team_;
  std::map<collective::TeamId, Shrink> shrinks_;
  // The latest decisions, from which a new manager learns what the last one said.
  std::list<std::pair<collective::TeamId, std::vector<messages::Survivor>>> decisions_;
  Timer timer_;
};

}  // namespace uma::node
