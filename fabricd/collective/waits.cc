// Says who waits for whom, by asking every node how far its ranks have come.
#include <fmt/core.h>

#include "fabricd/collective/groups.h"
#include "fabricd/collective/jobs.h"
#include "fabricd/collective/services.h"
#include "net/waits/account.h"
#include "net/waits/strays.h"

namespace uma::fabricd {
namespace {

using namespace waits;

// A frozen node must not hold up the answer.
constexpr Duration kSurveyTimeout = 1s;

struct Progress {
  std::string job;
  std::string call;  // empty if nobody waits
  uint64_t round = 0;
  std::set<std::pair<uint32_t, uint64_t>> rounds;  // that each of a rank's seats has posted
};

class Waits : public Service {
 public:
  Waits(Registry& registry, const Jobs& jobs, const Groups& groups)
      : registry_(registry), jobs_(jobs), groups_(groups) {
    registry.serve<messages::SurveyWaits>([this](const Caller&, messages::SurveyWaits,
                                                 const Responder<messages::WaitSurvey>& responder) {
      survey([this, responder](const std::vector<Wait>& waits) {
        responder.reply(account_for(found_, waits));
      });
    });
    registry.serve<messages::ExplainWait>([this](const Caller&, messages::ExplainWait request,
                                                 const Responder<std::string>& responder) {
      survey([=](const std::vector<Wait>& waits) {
        const auto wait = std::ranges::find_if(waits, [&](const Wait& each) {
          return each.subject == request.subject &&
                 (each.first_rank == request.rank || each.first_rank == kAnyRank);
        });
        responder.reply(wait != waits.end() ? wait->sentence : "");
      });
    });
  }

 private:
  using OnWaits = std::function<void(const std::vector<Wait>&)>;

  // Those who ask while a survey runs share it.
  void survey(OnWaits on_waits) {
    askers_.push_back(std::move(on_waits));
    if (askers_.size() > 1) return;
    unanswered_ = 1;
    found_ = {};
    for (unsigned number = 0; number < registry_.nodes().size(); ++number) {
      const Member& member = registry_.nodes()[number];
      if (member.caller == nullptr) {
        if (registry_.is_vacant(number)) continue;
        if (member.why.empty()) found_.silent_nodes.insert(number);
        if (member.state == Member::State::kLost) found_.losses.push_back(member.why);
        continue;
      }
      ask(*member.caller, messages::GetTeamProgress{});
      ask(*member.caller, messages::GetNodeWaits{});
    }
    count_answer();
  }

  template <class M>
  void ask(const Caller& node, M message) {
    ++unanswered_;
    node.channel->call(
        message,
        [this, number = node.number](const auto& reply) {
          if (!reply.ok()) found_.silent_nodes.insert(number);
          this->note(reply.result);
          count_answer();
        },
        kSurveyTimeout);
  }

  void note(const messages::NodeWaits& node) { found_.add(node); }

  void note(const std::vector<messages::TeamProgress>& teams) {
    for (const messages::TeamProgress& told : teams) note(told);
  }

  void note(const messages::TeamProgress& told) {
    Progress& team = teams_[static_cast<uint64_t>(told.team)];
    team.job = told.job;
    for (const auto& [rank, rounds] : told.ranks) team.rounds.emplace(rank, rounds);
    if (!told.call.empty() && (team.call.empty() || told.round < team.round)) {
      team.round = told.round;
      team.call = told.call;
    }
  }

  void count_answer() {
    if (--unanswered_ != 0) return;
    std::vector<Wait> waits;
    std::string silent;
    for (const unsigned node : found_.silent_nodes)
      silent += fmt::format("; node {} does not answer", node);
    for (const auto& [id, team] : std::exchange(teams_, {})) {
      if (team.call.empty()) continue;
      std::vector<uint32_t> waiting;
      std::vector<uint32_t> absent;
      for (const auto& [rank, rounds] : team.rounds) {
        std::vector<uint32_t>& ranks = rounds > team.round ? waiting : absent;
        if (ranks.empty() || ranks.back() != rank) ranks.push_back(rank);
      }
      if (waiting.empty()) continue;
      waits.push_back(describe_wait(id, team.job, team.call, waiting, absent));
      waits.back().sentence += silent.substr(0, 256);
    }
    const size_t of_teams = waits.size();
    jobs_.add_waits(waits);
    for (Wait& wait : std::span(waits).subspan(of_teams))
      wait.sentence += explain_strays(wait, found_.programs);
    found_.manager = registry_.is_stalled()        ? ManagerState::kStalled
                     : registry_.expects_returns() ? ManagerState::kNew
                                                   : ManagerState::kUp;
    groups_.add_waits(waits);
    for (const OnWaits& on_waits : std::exchange(askers_, {})) on_waits(waits);
  }

  Registry& registry_;
  const Jobs& jobs_;
  const Groups& groups_;
  std::vector<OnWaits> askers_;
  size_t unanswered_ = 0;
  std::map<uint64_t, Progress> teams_;
  Findings found_;
};

}  // namespace

std::vector<std::unique_ptr<Service>> make_collective_services(Registry& registry) {
  auto jobs = std::make_unique<Jobs>(registry);
  auto groups = std::make_unique<Groups>(registry);
  std::vector<std::unique_ptr<Service>> services;
  services.push_back(std::make_unique<Waits>(registry, *jobs, *groups));
  services.push_back(std::move(jobs));
  services.push_back(std::move(groups));
  return services;
}

}  // namespace uma::fabricd
