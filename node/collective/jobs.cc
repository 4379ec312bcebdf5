// Reports ranks as they attach, join and exit, and opens a job's team when the manager forms it.
#include "node/collective/jobs.h"

#include <fmt/core.h>

namespace uma::node {

using namespace collective;
using messages::RankState;

namespace {

constexpr size_t kMaxUnreported = 4096;

}  // namespace

uint64_t Jobs::key_of(const Identity& identity) {
  uint64_t key = mix(static_cast<uint64_t>(identity.channel), identity.incarnation);
  for (const char c : identity.job) key = mix(key, static_cast<unsigned char>(c));
  return mix(key, identity.size);
}

Jobs::Jobs(const Context& context, OpenTeam open_team, FindTeam find_team)
    : context_(context),
      open_team_(std::move(open_team)),
      find_team_(std::move(find_team)),
      timer_(context.loop, [this] { tick(); }) {
  context.manager.listen<messages::JobFormed>(std::bind_front(&Jobs::formed, this));
  context.manager.listen<messages::JobFailed>(std::bind_front(&Jobs::failed, this));
}

void Jobs::on_program_attached(const Program& program) {
  const Identity& identity = program.identity();
  if (identity.size < 2 || identity.size > kMaxTeamRanks) return;
  report(ranks_.emplace(&program, Rank{context_.loop.random().nonzero<uint64_t>(), identity})
             .first->second,
         RankState::kAttached);
}

void Jobs::join(const Program& program, bool to_shrink, const Completion& done) {
  const auto entry = ranks_.find(&program);
  if (entry == ranks_.end()) {
    throw Failure(UMA_ERROR_LIMIT, fmt::format("a team has at most {} ranks, and this job has {}",
                                               kMaxTeamRanks, program.identity().size));
  }
  Rank& rank = entry->second;
  if (rank.answer) return done.succeed(std::exchange(rank.answer, {}).bytes());
  if (rank.failure && !to_shrink) throw Failure(*rank.failure);
  if (rank.joining || rank.team) {
    throw Failure(UMA_ERROR_PROTOCOL, "it joined its job twice");
  }
  rank.joining = done;
  rank.shrinks = to_shrink;
  report(rank, rank.joined_state());
  keep_ticking(timer_);
}

std::optional<Failure> Jobs::failure_of(const Program& program) const {
  const auto entry = ranks_.find(&program);
  return entry != ranks_.end() ? entry->second.failure : std::nullopt;
}

std::optional<TeamId> Jobs::team_of(const Program& program) const {
  const auto entry = ranks_.find(&program);
  return entry != ranks_.end() ? entry->second.team : std::nullopt;
}

void Jobs::on_program_gone(const Program& program) {
  auto entry = ranks_.extract(&program);
  if (entry.empty()) return;
  if (context_.manager.joined()) {
    report(entry.mapped(), RankState::kLeft);
  } else if (!entry.mapped().team && unreported_.size() < kMaxUnreported) {
    unreported_.push_back(std::move(entry.mapped()));
  }
}

void Jobs::on_manager_joined() {
  for (const Rank& rank : std::exchange(unreported_, {})) {
    report(rank, RankState::kAttached);
    report(rank, RankState::kLeft);
  }
  for (const auto& [program, rank] : ranks_) {
    // Until a round has finished, some node may not have heard that the team was formed.
    const Team* team = rank.team ? find_team_(*rank.team) : nullptr;
    if (rank.team && (team == nullptr || team->has_finished_a_round())) continue;
    report(rank, rank.joining || rank.team ? rank.joined_state() : RankState::kAttached);
  }
}

void Jobs::report(const Rank& rank, RankState state) {
  const Identity& identity = rank.identity;
  context_.manager.notify(messages::RankNews{key_of(identity), job_label(identity),
                                             identity.channel, identity.size, identity.rank,
                                             rank.token, state});
}

void Jobs::formed(const messages::JobFormed& job) {
  const TeamId id = job.team;
  if (job.nodes.size() > kMaxTeamRanks || std::ranges::count(job.nodes, context_.id) == 0) {
    throw Failure(UMA_ERROR_PROTOCOL, "the team has too many ranks, or none on this node");
  }
  std::vector<Place> places;
  places.reserve(job.nodes.size());
  for (const NodeId node : job.nodes) {
    context_.require_route(node);
    places.push_back({static_cast<uint16_t>(places.size()), node});
  }
  const Bytes listed = std::as_bytes(std::span(places));
  Buffer answer = Buffer::with_capacity(sizeof id + listed.size());
  answer.append(bytes_of(id));
  answer.append(listed);

  Team& team = open_team_(job.channel, id, job.label, std::move(places));
  for (const NodeId node : job.lost) team.on_node_lost(node);
  for (const messages::RankToken& seat : job.seats) {
    const auto [program, rank] = find(seat.token);
    if (team.is_taken(seat.rank)) continue;
    const bool present = rank != nullptr && !rank->team;
    team.seat(seat.rank, present ? program : nullptr);
    if (!present) continue;
    rank->team = team.id();
    rank->failure.reset();
    if (rank->joining) {
      std::exchange(rank->joining, {})->succeed(answer.bytes());
    } else {
      rank->answer = answer;
    }
  }
}

void Jobs::failed(const messages::JobFailed& news) {
  Rank* rank = find(news.token).second;
  if (rank == nullptr || rank->team) return;
  rank->failure.emplace(news.status, news.sentence);
  if (rank->joining && (news.is_final || !rank->shrinks))
    std::exchange(rank->joining, {})->fail(*rank->failure);
}

void Jobs::tick() {
  const Duration timeout = context_.topology.peer_timeout;
  for (auto& [program, rank] : ranks_) {
    const bool stuck = rank.joining && !context_.manager.joined();
    if (rank.no_manager.runs_out(stuck, context_.loop.now(), timeout)) {
      std::exchange(rank.joining, {})
          ->fail(UMA_ERROR_NO_MANAGER,
                 fmt::format("a job's first collective needs the manager, which has not answered "
                             "for {:g} s; see `uma status`",
                             to_seconds(timeout)));
    }
    if (rank.joining) keep_ticking(timer_);
  }
}

std::pair<const Program*, Jobs::Rank*> Jobs::find(uint64_t token) {
  for (auto& [program, rank] : ranks_) {
    if (rank.token == token) return {program, &rank};
  }
  return {};
}

}  // namespace uma::node
