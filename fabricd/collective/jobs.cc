// Follows each job's ranks from attaching to joining, and tells their nodes the outcome.
#include "fabricd/collective/jobs.h"

#include <fmt/core.h>

#include "protocol/collective/records.h"

namespace uma::fabricd {
namespace {

using waits::describe_wait;
using waits::Wait;

// How long a run that has failed waits to say so to ranks that have yet to start.
constexpr Duration kKeepFailure = 10min;
constexpr Duration kSweepInterval = 1s;

}  // namespace

Jobs::Jobs(Registry& registry)
    : registry_(registry), sweeper_(registry.loop(), [this] { sweep(); }) {
  registry.listen<messages::RankNews>(std::bind_front(&Jobs::on_rank, this));
  registry.listen<messages::RanksEnded>(std::bind_front(&Jobs::on_ranks_ended, this));
}

void Jobs::on_rank(const Caller& caller, const messages::RankNews& news) {
  const NodeId node = caller.node();
  const uint32_t number = news.rank;
  const bool left = news.state == messages::RankState::kLeft;
  Run* run = run_of(news, !left);
  if (run == nullptr) return;
  run->touched = registry_.loop().now();
  if (sweeper_.deadline() == kNever) sweeper_.set_after(kSweepInterval);
  if (run->formed) {
    if (!left) announce(*run, node);
    return;
  }
  Rank& rank = run->ranks[number];
  rank = {Rank::kAttached, node, news.token, registry_.nodes()[node].epoch};
  if (news.state == messages::RankState::kJoined) rank.state = Rank::kJoined;
  if (news.state == messages::RankState::kSurviving) rank.state = Rank::kSurviving;
  if (left) {
    lose(*run, rank, {UMA_ERROR_RANK_LOST, collective::rank_exited_sentence(number, node)});
  } else if (run->failure && rank.state != Rank::kSurviving) {
    tell_failure(rank, *run->failure, false);
  }
  advance(*run);
}

void Jobs::on_ranks_ended(const Caller& /*caller*/, const messages::RanksEnded& news) {
  for (auto& [key, runs] : jobs_) {
    for (Run& run : runs) {
      if (run.formed || run.label != news.label) continue;
      for (const uint32_t rank : news.ranks) {
        if (rank >= run.ranks.size() || run.ranks[rank].state != Rank::kAbsent) continue;
        lose(run, run.ranks[rank],
             {UMA_ERROR_RANK_LOST,
              fmt::format("rank {} exited or died before it had made this collective call", rank)});
      }
      advance(run);
    }
  }
}

// The run that has this process, or else the oldest that lacks its rank.
Jobs::Run* Jobs::run_of(const messages::RankNews& news, bool may_add) {
  const size_t rank = news.rank;
  const size_t size = news.size;
  if (rank >= size || size > collective::kMaxTeamRanks) return nullptr;
  if (!may_add && !jobs_.contains(news.job)) return nullptr;
  std::list<Run>& runs = jobs_[news.job];
  const uint64_t token = news.token;
  Run* vacant = nullptr;
  for (Run& run : runs) {
    if (run.ranks.size() != size) continue;
    if (run.ranks[rank].token == token) return &run;
    if (vacant == nullptr && run.ranks[rank].state == Rank::kAbsent) vacant = &run;
  }
  if (!may_add) return nullptr;
  if (vacant != nullptr) return vacant;
  return &runs.emplace_back(Run{news.label, news.channel, std::vector<Rank>(size)});
}

void Jobs::lose(Run& run, Rank& rank, const Failure& failure) {
  rank.state = Rank::kGone;
  run.touched = registry_.loop().now();
  if (run.failure) return;
  run.failure = failure;
  for (Rank& other : run.ranks) {
    if (other.state == Rank::kAttached || other.state == Rank::kJoined)
      tell_failure(other, failure, false);
  }
}

void Jobs::advance(Run& run) {
  const auto is_awaited = [](const Rank& rank) { return rank.state <= Rank::kAttached; };
  if (std::ranges::none_of(run.ranks, is_awaited) &&
      std::ranges::any_of(run.ranks, &Rank::is_there)) {
    form(run);
  }
}

void Jobs::form(Run& run) {
  std::set<NodeId> nodes;
  for (const Rank& rank : run.ranks) {
    if (rank.is_there()) nodes.insert(rank.node);
  }
  for (const NodeId node : nodes) {
    const Route route = registry_.topology().route(*nodes.begin(), node);
    if (route.path == Route::Path::kDirect) continue;
    run.failure.emplace(UMA_ERROR_NO_ROUTE,
                        "a team stays within one clique and partition, and " + route.reason);
    for (Rank& rank : run.ranks) {
      if (rank.is_there()) tell_failure(rank, *run.failure, true);
    }
    return;
  }
  // The seats of those that are gone go to a node that is there to find them empty.
  const Rank first = *std::ranges::find_if(run.ranks, &Rank::is_there);
  for (Rank& rank : run.ranks) {
    if (!rank.is_there()) rank = {Rank::kGone, first.node, 0, first.epoch};
  }
  run.formed = true;
  for (const NodeId node : nodes) announce(run, node);
}

void Jobs::announce(const Run& run, NodeId node) {
  // The ID follows from the tokens, so a new manager would form the same team.
  uint64_t team = 0;
  messages::JobFormed job{.label = run.label, .channel = run.channel};
  for (const Rank& rank : run.ranks) {
    team = collective::mix(team, rank.token);
    const auto number = static_cast<uint32_t>(job.nodes.size());
    if (rank.node == node) job.seats.push_back({number, rank.token});
    job.nodes.push_back(rank.node);
    const Member& member = registry_.nodes()[rank.node];
    if (member.epoch != rank.epoch || !member.why.empty()) job.lost.push_back(rank.node);
  }
  job.team = collective::TeamId{team};
  Registry::notify(registry_.nodes()[node], job);
}

// Its call ends, and it may yet ask for a shrink.
void Jobs::tell_failure(Rank& rank, const Failure& failure, bool is_final) {
  rank.state = Rank::kAttached;
  Registry::notify(registry_.nodes()[rank.node],
                   messages::JobFailed{rank.token, failure.status(), failure.what(), is_final});
}

void Jobs::on_node_lost(NodeId node, Epoch /*epoch*/) {
  for (auto& [key, runs] : jobs_) {
    for (Run& run : runs) {
      if (run.formed) continue;
      for (uint32_t number = 0; number < run.ranks.size(); ++number) {
        Rank& rank = run.ranks[number];
        if (!rank.is_there() || rank.node != node) continue;
        lose(run, rank, {UMA_ERROR_NODE_LOST, collective::node_lost_sentence(number, node)});
      }
      advance(run);
    }
  }
}

// A run that is over stays a while, for a node whose connection broke as it was being told.
void Jobs::sweep() {
  const TimePoint now = registry_.loop().now();
  for (auto& [key, runs] : jobs_) {
    const Run* newest = &runs.back();
    runs.remove_if([&](const Run& run) {
      const bool awaits_ranks =
          &run == newest && std::ranges::count(run.ranks, Rank::kAbsent, &Rank::state) != 0;
      return (run.formed || std::ranges::none_of(run.ranks, &Rank::is_there)) &&
             now - run.touched > (awaits_ranks ? kKeepFailure : registry_.topology().peer_timeout);
    });
  }
  std::erase_if(jobs_, [](const auto& job) { return job.second.empty(); });
  if (!jobs_.empty()) sweeper_.set_after(kSweepInterval);
}

void Jobs::add_waits(std::vector<Wait>& waits) const {
  for (const auto& [key, runs] : jobs_) {
    for (const Run& run : runs) {
      if (run.formed) continue;
      std::vector<uint32_t> waiting;
      std::vector<uint32_t> absent;
      for (uint32_t rank = 0; rank < run.ranks.size(); ++rank) {
        const Rank::State state = run.ranks[rank].state;
        if (state != Rank::kGone) (state >= Rank::kJoined ? waiting : absent).push_back(rank);
      }
      if (waiting.empty()) continue;
      const char* call = run.failure ? "uma_team_shrink" : "the job's first collective";
      waits.push_back(describe_wait(key, run.label, call, waiting, absent));
    }
  }
}

}  // namespace uma::fabricd
