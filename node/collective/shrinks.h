// This node's part in shrinking a team: it says which of its ranks are left, and seats them anew.
#pragma once

#include <list>

#include "node/collective/jobs.h"

namespace uma::node {

class Shrinks {
 public:
  Shrinks(const Context& context, Jobs::OpenTeam open_team, Jobs::FindTeam find_team,
          std::function<bool()> is_draining);

  // `key` is the node's name for the seat's team. Throws unless the program holds the seat, or is
  // waiting here for it already.
  void arrive(const Program& program, collective::SeatName seat, collective::TeamId key,
              const Completion& done);
  // The rank leaves the team instead of calling again after a failure.
  void withdraw(const Program& program, collective::TeamId key, uint64_t rank);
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

  struct Decision {
    collective::TeamId team;
    collective::TeamId successor;
    std::vector<messages::Survivor> survivors;
  };
  // What a survivor gets when it calls again, having given up on the manager.
  struct Unclaimed {
    Buffer answer;
    collective::TeamId successor;
    uint64_t rank;  // in that
  };

  messages::ShrinkState standing(const messages::GetShrinkState& request) const;
  void tick();
  void ask(collective::TeamId key, Shrink& shrink);
  void hear(collective::TeamId key, const control::Reply<messages::ShrinkState>& reply);
  // Returns the node's name for the new team.
  collective::TeamId finish(collective::TeamId key, const Shrink& shrink,
                            const std::vector<messages::Survivor>& decision);

  const Context& context_;
  Jobs::OpenTeam open_team_;
  Jobs::FindTeam find_team_;
  std::function<bool()> is_draining_;
  std::map<collective::TeamId, Shrink> shrinks_;
  // The latest decisions, from which a new manager learns what the last one said.
  std::list<Decision> decisions_;
  // By the seat in the old team.
  std::map<std::tuple<const Program*, collective::TeamId, uint64_t>, Unclaimed> unclaimed_;
  Timer timer_;
};

}  // namespace uma::node
