// Follows each job's ranks from attaching to joining, and tells their nodes the outcome.
#include "fabricd/collective/jobs.h"

#include <fmt/core.h>

#include "protocol/collective/records.h"

namespace uma::fabricd {
namespace {

// How long a run that has failed waits to say so to ranks that have yet to start.
constexpr Duration kKeepFailure = 10min;
constexpr Duration kSweepInterval = 1s;

}  // namespace

Jobs::Jobs(Registry& registry)
    : registry_(registry), sweeper_(registry.loop(), [this] { sweep(); }) {
  registry.listen<messages::RankNews>(std::bind_front(&Jobs::on_rank, this));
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
  rank = {news.state == messages::RankState::kJoined ? Rank::kJoined : Rank::kAttached, node,
          news.token};
  if (left) {
    rank.state = Rank::kGone;
    fail(*run, {UMA_ERROR_RANK_LOST, collective::rank_exited_sentence(number, node)});
  } else if (run->failure) {
    tell_failure(*run, rank);
  } else if (std::ranges::all_of(run->ranks, [](Rank r) { return r.state == Rank::kJoined; })) {
    form(*run);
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

void Jobs::form(Run& run) {
  std::set<NodeId> nodes;
  for (const Rank& rank : run.ranks) nodes.insert(rank.node);
  for (const NodeId node : nodes) {
    const Route route = registry_.topology().route(*nodes.begin(), node);
    if (route.path != Route::Path::kDirect) {
      return fail(run, {UMA_ERROR_NO_ROUTE,
                        "a team stays within one clique and partition, and " + route.reason});
    }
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
  }
  job.team = collective::TeamId{team};
  Registry::notify(registry_.nodes()[node], job);
}

void Jobs::fail(Run& run, const Failure& failure) {
  if (run.failure) return;
  run.failure = failure;
  for (Rank& rank : run.ranks) {
    if (rank.state == Rank::kAttached || rank.state == Rank::kJoined) tell_failure(run, rank);
  }
}

void Jobs::tell_failure(const Run& run, Rank& rank) {
  rank.state = Rank::kGone;
  Registry::notify(registry_.nodes()[rank.node],
                   messages::JobFailed{rank.token, run.failure->status(), run.failure->what()});
}

void Jobs::on_node_lost(NodeId node, Epoch /*epoch*/) {
  for (auto& [key, runs] : jobs_) {
    for (Run& run : runs) {
      const auto lost = std::ranges::find_if(
          run.ranks, [&](Rank rank) { return rank.state != Rank::kAbsent && rank.node == node; });
      if (run.formed || lost == run.ranks.end()) continue;
      run.touched = registry_.loop().now();
      const auto number = static_cast<uint32_t>(lost - run.ranks.begin());
      fail(run, {UMA_ERROR_NODE_LOST, collective::node_lost_sentence(number, node)});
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
      return (run.formed || run.failure) &&
             now - run.touched > (awaits_ranks ? kKeepFailure : registry_.topology().peer_timeout);
    });
  }
  std::erase_if(jobs_, [](const auto& job) { return job.second.empty(); });
  if (!jobs_.empty()) sweeper_.set_after(kSweepInterval);
}

void Jobs::add_waits(std::vector<Wait>& waits) const {
  for (const auto& [key, runs] : jobs_) {
    for (const Run& run : runs) {
      if (run.formed || run.failure) continue;
      std::vector<uint32_t> waiting;
      std::vector<uint32_t> absent;
      for (uint32_t rank = 0; rank < run.ranks.size(); ++rank) {
        (run.ranks[rank].state == Rank::kJoined ? waiting : absent).push_back(rank);
      }
      if (waiting.empty()) continue;
      waits.push_back(describe_wait(key, run.label, "the job's first collective", waiting, absent));
    }
  }
}

}  // namespace uma::fabricd
