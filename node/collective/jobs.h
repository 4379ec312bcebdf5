// Tells the manager of this node's ranks, so that it can form each job's team or say why not.
#pragma once

#include <unordered_map>

#include "net/messages/teams.h"
#include "node/collective/team.h"

namespace uma::node {

class Jobs {
 public:
  using OpenTeam = std::function<Team&(ChannelId, collective::TeamId, const std::string& job,
                                       std::vector<collective::Place>)>;
  using FindTeam = std::function<Team*(collective::TeamId)>;

  Jobs(const Context& context, OpenTeam open_team, FindTeam find_team);

  void on_program_attached(const Program& program);
  // Answers with the job's TeamId and places. Throws if the team cannot form, which ranks that are
  // gone do not prevent if it is to be shrunk.
  void join(const Program& program, bool to_shrink, const Completion& done);
  // Why the team of the program's job has not formed and will not.
  std::optional<Failure> failure_of(const Program& program) const;
  // The node's name for that team, once it has formed.
  std::optional<collective::TeamId> team_of(const Program& program) const;
  void on_program_gone(const Program& program);
  void on_manager_joined();

  // The job as the manager knows it.
  static uint64_t key_of(const Identity& identity);

 private:
  struct Rank {
    uint64_t token;  // tells this process from any other that has the same job and rank
    Identity identity;
    std::optional<Completion> joining;
    std::optional<Failure> failure;
    std::optional<collective::TeamId> team;
    Buffer answer;  // for a rank that had given up on the manager when the team formed
    bool shrinks = false;
    Patience no_manager;

    messages::RankState joined_state() const {
      return shrinks ? messages::RankState::kSurviving : messages::RankState::kJoined;
    }
  };

  void report(const Rank& rank, messages::RankState state);
  void formed(const messages::JobFormed& job);
  void failed(const messages::JobFailed& news);
  void tick();
  std::pair<const Program*, Rank*> find(uint64_t token);

  const Context& context_;
  OpenTeam open_team_;
  FindTeam find_team_;
  std::unordered_map<const Program*, Rank> ranks_;
  std::deque<Rank> unreported_;  // gone while the manager was away
  Timer timer_;
};

}  // namespace uma::node
