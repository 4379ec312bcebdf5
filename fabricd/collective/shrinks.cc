// Decides who is left of a team, once: when every rank has either asked or gone.
#include <algorithm>
#include <list>
#include <map>

#include "fabricd/collective/services.h"
#include "net/messages/teams.h"

namespace uma::fabricd {
namespace {

using collective::TeamId;
using messages::ShrinkState;

// Older ones are still known to the nodes that were told.
constexpr size_t kMaxDecisions = 1024;

class Shrinks : public Service {
 public:
  explicit Shrinks(Registry& registry) : registry_(registry) {
    registry.serve<messages::ShrinkTeam>(std::bind_front(&Shrinks::ask, this));
  }

 private:
  struct Survey {
    std::vector<Responder<ShrinkState>> askers;
    size_t unanswered = 1;
    bool complete = true;  // every node is lost, or has answered and is not draining
    ShrinkState state;     // with what another manager decided, if anything
  };

  // Those who ask while a survey runs share it.
  void ask(const Caller& /*caller*/, const messages::ShrinkTeam& request,
           const Responder<ShrinkState>& responder) {
    const TeamId team = request.team;
    for (const auto& [decided, decision] : decisions_) {
      if (decided == team) return responder.reply({.decision = decision});
    }
    const auto [entry, is_new] = surveys_.try_emplace(team);
    Survey& survey = entry->second;
    survey.askers.push_back(responder);
    if (!is_new) return;
    for (const NodeId node : request.nodes) {
      ++survey.unanswered;
      registry_.call_node(node, messages::GetShrinkState{team, request.parent},
                          [this, team, &survey](const control::Reply<ShrinkState>& reply) {
                            note(survey, reply);
                            count_answer(team);
                          });
    }
    count_answer(team);
  }

  static void note(Survey& survey, const control::Reply<ShrinkState>& reply) {
    if (!reply.ok()) {
      survey.complete = survey.complete && reply.status == UMA_ERROR_NODE_LOST;
      return;
    }
    survey.complete = survey.complete && !reply.result.draining;
    std::ranges::copy(reply.result.arrived, std::back_inserter(survey.state.arrived));
    std::ranges::copy(reply.result.awaited, std::back_inserter(survey.state.awaited));
    if (reply.result.decision) survey.state.decision = reply.result.decision;
  }

  void count_answer(TeamId team) {
    if (--surveys_.at(team).unanswered != 0) return;
    Survey survey = std::move(surveys_.extract(team).mapped());
    ShrinkState answer{.awaited = survey.state.awaited, .decision = survey.state.decision};
    if (!answer.decision && survey.complete && answer.awaited.empty()) {
      std::ranges::sort(survey.state.arrived, {}, &messages::Survivor::rank);
      answer.decision = survey.state.arrived;
    }
    if (answer.decision) {
      decisions_.emplace_back(team, *answer.decision);
      if (decisions_.size() > kMaxDecisions) decisions_.pop_front();
    }
    for (const auto& responder : survey.askers) responder.reply(answer);
  }

  Registry& registry_;
  std::map<TeamId, Survey> surveys_;
  std::list<std::pair<TeamId, std::vector<messages::Survivor>>> decisions_;
};

}  // namespace

std::unique_ptr<Service> make_shrinks(Registry& registry) {
  return std::make_unique<Shrinks>(registry);
}

}  // namespace uma::fabricd
