// A node with a rank that waits asks the manager again and again, so the manager keeps no waiter.
#include "node/collective/shrinks.h"

#include <set>

#include "base/log/log.h"

namespace uma::node {

using namespace collective;

namespace {

constexpr size_t kMaxDecisions = 256;
constexpr Duration kFirstPause = 2ms;

}  // namespace

Shrinks::Shrinks(const Context& context, Jobs::OpenTeam open_team, Jobs::FindTeam find_team,
                 std::function<bool()> is_draining)
    : context_(context),
      open_team_(std::move(open_team)),
      find_team_(std::move(find_team)),
      is_draining_(std::move(is_draining)),
      timer_(context.loop, [this] { tick(); }) {
  context.manager.serve<messages::GetShrinkState>(
      [this](messages::GetShrinkState request) { return standing(request); });
}

void Shrinks::arrive(const Program& program, SeatName seat, TeamId key, const Completion& done) {
  Team* team = find_team_(key);
  if (team == nullptr || !team->holds(program, seat.rank)) {
    if (const auto decided = unclaimed_.extract({&program, key, seat.rank}))
      return done.succeed(decided.mapped().answer.bytes());
    if (const auto shrink = shrinks_.find(key); shrink != shrinks_.end()) {
      for (auto& [rank, arrival] : shrink->second.arrivals) {
        if (rank != seat.rank || arrival.program != &program) continue;
        if (arrival.done) throw Failure(UMA_ERROR_PROTOCOL, "it shrank a team twice at once");
        arrival.done = done;
        return;
      }
    }
    throw Failure(UMA_ERROR_RANK_LOST, "the team has shrunk without this rank");
  }
  const TimePoint now = context_.loop.now();
  Shrink& shrink =
      shrinks_.try_emplace(key, Shrink{seat.team, program.identity(), team->places(), {}, now, now})
          .first->second;
  shrink.arrivals[static_cast<uint32_t>(seat.rank)] = {&program, done};
  team->leave(seat.rank);
  if (shrink.ask_at != kNever) ask(key, shrink);
}

void Shrinks::withdraw(const Program& program, TeamId key, uint64_t rank) {
  if (const auto decided = unclaimed_.extract({&program, key, rank})) {
    Team* team = find_team_(decided.mapped().successor);
    if (team != nullptr && team->holds(program, decided.mapped().rank))
      team->leave(decided.mapped().rank);
  }
  const auto shrink = shrinks_.find(key);
  if (shrink == shrinks_.end()) return;
  for (auto& [arrived, arrival] : shrink->second.arrivals) {
    if (arrived == rank && arrival.program == &program && !arrival.done) arrival = {};
  }
}

void Shrinks::on_program_gone(const Program& program) {
  std::erase_if(unclaimed_, [&](const auto& entry) {
    return std::get<const Program*>(entry.first) == &program;
  });
  for (auto& [key, shrink] : shrinks_) {
    for (auto& [rank, arrival] : shrink.arrivals) {
      if (arrival.program == &program) arrival = {};
    }
  }
}

// A rank that is in neither list is gone, as are all those of a team that this node never knew.
messages::ShrinkState Shrinks::standing(const messages::GetShrinkState& request) const {
  const TeamId key = request.team;
  messages::ShrinkState answer{.draining = is_draining_()};
  // Other nodes may be shrinking the new team before this one has heard of it.
  if (const auto parent = shrinks_.find(request.parent); parent != shrinks_.end()) {
    for (const auto& [rank, arrival] : parent->second.arrivals) {
      if (arrival.program != nullptr)
        answer.awaited.push_back(parent->second.places[rank].job_rank);
    }
  }
  if (const Team* team = find_team_(key)) {
    for (const auto& [rank, program] : team->present()) {
      answer.awaited.push_back(team->places()[rank].job_rank);
    }
  }
  if (const auto shrink = shrinks_.find(key); shrink != shrinks_.end()) {
    for (const auto& [rank, arrival] : shrink->second.arrivals) {
      if (arrival.done) {
        answer.arrived.push_back({rank, context_.epoch});
      } else if (arrival.program != nullptr) {
        answer.awaited.push_back(shrink->second.places[rank].job_rank);
      }
    }
  }
  for (const Decision& decision : decisions_) {
    if (decision.team == key) answer.decision = decision.survivors;
  }
  return answer;
}

void Shrinks::tick() {
  for (auto& [key, shrink] : shrinks_) {
    if (shrink.ask_at <= context_.loop.now()) ask(key, shrink);
    timer_.set(std::min(timer_.deadline(), shrink.ask_at));
  }
}

void Shrinks::ask(TeamId key, Shrink& shrink) {
  std::set<NodeId> nodes;
  for (const Place place : shrink.places) {
    if (!context_.members[place.node].lost) nodes.insert(place.node);
  }
  shrink.ask_at = kNever;
  const auto origin = std::ranges::find(decisions_, key, &Decision::successor);
  const TeamId parent = origin != decisions_.end() ? origin->team : TeamId{};
  context_.manager.call(messages::ShrinkTeam{key, parent, {nodes.begin(), nodes.end()}},
                        std::bind_front(&Shrinks::hear, this, key));
}

void Shrinks::hear(TeamId key, const control::Reply<messages::ShrinkState>& reply) {
  if (const auto& decision = reply.result.decision) {
    decisions_.push_back({key, finish(key, shrinks_.extract(key).mapped(), *decision), *decision});
    if (decisions_.size() > kMaxDecisions) decisions_.pop_front();
    return;
  }
  Shrink& shrink = shrinks_.at(key);
  const Duration waited = context_.loop.now() - shrink.started;
  if (!reply.ok()) {
    // A rank that has been told of a failure must not be counted on, until it calls again.
    for (auto& [rank, arrival] : shrink.arrivals) {
      if (arrival.done) std::exchange(arrival.done, {})->fail(reply.status, reply.sentence);
    }
  } else if (waited > context_.topology.peer_timeout && !std::exchange(shrink.logged, true)) {
    log::warning("job \"{}\" waits in uma_team_shrink for ranks {}", job_label(shrink.identity),
                 control::Document::of(reply.result.awaited).text());
  }
  shrink.ask_at = context_.loop.now() + std::clamp(waited / 4, kFirstPause, kCollectiveTick);
  timer_.set(std::min(timer_.deadline(), shrink.ask_at));
}

// The node opens the team for its ranks, so one that dies from here on is missed like any other.
TeamId Shrinks::finish(TeamId key, const Shrink& shrink,
                       const std::vector<messages::Survivor>& decision) {
  auto id = static_cast<uint64_t>(shrink.id);
  std::vector<Place> places;
  places.reserve(decision.size());
  for (const messages::Survivor& survivor : decision) {
    id = mix(id, ~uint64_t{survivor.rank});
    places.push_back(shrink.places.at(survivor.rank));
  }
  Buffer answer = Buffer::with_capacity(sizeof id + places.size() * sizeof(Place));
  answer.append(bytes_of(id));
  answer.append(std::as_bytes(std::span(places)));

  const bool needs_team =
      places.size() > 1 && std::ranges::count(places, context_.id, &Place::node) != 0;
  Team* team = needs_team ? &open_team_(shrink.identity.channel, TeamId{id},
                                        job_label(shrink.identity), places)
                          : nullptr;
  const TeamId successor = team != nullptr ? team->id() : TeamId{};
  std::map<uint32_t, Arrival> arrivals = shrink.arrivals;
  for (size_t rank = 0; rank < places.size(); ++rank) {
    const Member& member = context_.members[places[rank].node];
    if (team != nullptr && (member.lost || member.epoch != decision[rank].epoch)) {
      team->on_node_lost(places[rank].node);
    }
    const auto arrival = arrivals.extract(decision[rank].rank);
    if (arrival.empty()) continue;
    const auto& [program, done] = arrival.mapped();
    if (team != nullptr) team->seat(rank, program);
    if (done) {
      done->succeed(answer.bytes());
    } else if (program != nullptr) {
      unclaimed_[{program, key, decision[rank].rank}] = {answer, successor, rank};
    }
  }
  for (const auto& [rank, arrival] : arrivals) {
    if (arrival.done)
      arrival.done->fail(UMA_ERROR_RANK_LOST, "the team has shrunk without this rank");
  }
  return successor;
}

}  // namespace uma::node
