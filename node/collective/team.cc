// Waits for every local rank's operand, contributes the round, and completes the ranks' slots.
#include "node/collective/team.h"

#include <fmt/core.h>

#include "base/words.h"

namespace uma::node {

using namespace collective;

namespace {

std::vector<NodeId> nodes_of(const std::vector<Place>& places) {
  std::vector<NodeId> nodes(places.size());
  std::ranges::transform(places, nodes.begin(), &Place::node);
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

}  // namespace

Team::Team(const Context& context, TeamId id, std::string job, std::vector<Place> places)
    : context_(context),
      id_(id),
      job_(std::move(job)),
      places_(std::move(places)),
      nodes_(nodes_of(places_)),
      participant_({id, context.id, static_cast<uint32_t>(nodes_.size()),
                    static_cast<uint32_t>(places_.size()), context.topology.planes},
                   planes_reaching(context, {}), sender_of(context)) {
  for (uint32_t rank = 0; rank < places_.size(); ++rank) {
    if (places_[rank].node == context.id) seats_.push_back({rank});
  }
}

void Team::seat(uint64_t rank, const Program* program) {
  if (is_taken(rank)) {
    throw Failure(UMA_ERROR_PROTOCOL, "it claimed a place in a team that is not its own");
  }
  const auto seat = std::ranges::find(seats_, rank, &Seat::rank);
  seat->taken = true;
  seat->program = program;
  if (program == nullptr) vacate(*seat, Breach::kRankExited);
  advance();
}

bool Team::is_taken(uint64_t rank) const {
  const auto seat = std::ranges::find(seats_, rank, &Seat::rank);
  return seat == seats_.end() || seat->taken;
}

bool Team::has(const Program& program) const {
  return std::ranges::find(seats_, &program, &Seat::program) != seats_.end();
}

bool Team::holds(const Program& program, uint64_t rank) const {
  const auto seat = std::ranges::find(seats_, rank, &Seat::rank);
  return seat != seats_.end() && seat->program == &program;
}

Team::Seat& Team::seat_of(uint64_t rank) { return *std::ranges::find(seats_, rank, &Seat::rank); }

std::map<uint32_t, const Program*> Team::present() const {
  std::map<uint32_t, const Program*> ranks;
  for (const Seat& seat : seats_) {
    if (seat.program != nullptr) ranks[seat.rank] = seat.program;
  }
  return ranks;
}

bool Team::deserted() const {
  return std::ranges::all_of(seats_, [](const Seat& seat) { return seat.program == nullptr; });
}

void Team::leave(uint64_t rank) {
  vacate(seat_of(rank), Breach::kRankLeft);
  advance();
}

void Team::on_program_gone(const Program& program) {
  if (!has(program)) return;
  for (Seat& seat : seats_) {
    if (seat.program == &program) vacate(seat, Breach::kRankExited);
  }
  advance();
}

void Team::fail(uint64_t rank) {
  give_up_rounds(seat_of(rank), Breach::kRankFailed);
  advance();
}

std::optional<Failure> Team::failure() const {
  if (participant_.breach().round == kNoRound) return std::nullopt;
  return breach_failure();
}

void Team::vacate(Seat& seat, Breach::Cause cause) {
  seat.program = nullptr;
  give_up_rounds(seat, cause);
}

// Rounds that the rank has posted still count, as long as they need nothing from its memory.
void Team::give_up_rounds(Seat& seat, Breach::Cause cause) {
  RoundNumber first_missing = seat.next_round;
  for (auto& [round, posted] : seat.posted) {
    std::exchange(posted.done, {})
        .fail(UMA_ERROR_RANK_LOST, seat.program == nullptr
                                       ? "this rank has left the team"
                                       : "this rank has given the collective up");
    posted.result = {};
    if (round >= participant_.next_round() &&
        operand_bytes(posted.signature, seating(seat, posted.signature)) != 0) {
      first_missing = std::min(first_missing, round);
    }
  }
  participant_.declare({first_missing, seat.rank, context_.id, cause});
}

void Team::post(PortId port, const RoundRecord& record, const Completion& done) {
  Seat& seat = seat_of(record.seat.rank);
  const Seats all{static_cast<uint32_t>(seats_.size()), static_cast<uint32_t>(places_.size())};
  if (!fits(record.signature, all) || done.staging().empty()) {
    throw Failure(UMA_ERROR_PROTOCOL, "it wrote a malformed collective");
  }
  const size_t bytes = operand_bytes(record.signature, seating(seat, record.signature));
  context_.meter.count(Activity::kCollective, port, Meter::kSent, kSwitchPort, bytes);
  const Timing timing = context_.meter.begin(Activity::kCollective, port, kSwitchPort, bytes);
  seat.posted.emplace(seat.next_round++,
                      Posted{record.signature, record.operand, record.result, done, port, timing});
  advance();
}

void Team::check() {
  checked_until_ = context_.loop.now() + 5 * kCollectiveTick;
  if (const std::optional<Failure> cause = failure()) throw Failure(*cause);
}

Seats Team::seating(const Seat& seat, const Signature& signature) const {
  return {1, static_cast<uint32_t>(places_.size()), seat.rank == signature.root};
}

void Team::advance() {
  const auto has_posted = [&](const Seat& seat) {
    return seat.next_round > participant_.next_round();
  };
  while (participant_.may_contribute() && std::ranges::all_of(seats_, has_posted)) {
    contribute(participant_.next_round());
  }
  for (Seat& seat : seats_) {
    const auto first = seat.posted.lower_bound(participant_.breach().round);
    for (auto it = first; it != seat.posted.end(); ++it) it->second.done.fail(breach_failure());
    seat.posted.erase(first, seat.posted.end());
  }
}

void Team::contribute(RoundNumber round) {
  std::vector<Part> parts;
  parts.reserve(seats_.size());
  for (Seat& seat : seats_) {
    Posted& posted = seat.posted.at(round);
    const size_t bytes = operand_bytes(posted.signature, seating(seat, posted.signature));
    const std::byte* data = posted.done.staging().data();
    if (bytes != 0 && posted.operand.key != GrantKey::kNone) {
      data = open(seat, posted, Access::kRead, bytes);
      if (data == nullptr) return;
    }
    parts.push_back({posted.signature, seat.rank, 1, {data, bytes}});
  }
  participant_.contribute(parts);
}

void Team::on_result(const Result& result, Bytes payload) {
  if (!participant_.accept(result, payload)) return;
  for (Seat& seat : seats_) {
    const auto entry = seat.posted.extract(result.round);
    if (entry.empty()) continue;
    Posted& posted = entry.mapped();
    if (result.disputed != 0) {
      posted.done.fail(dispute_failure(payload));
      continue;
    }
    // The place follows from the seat, since a breach may have taken another seat's round away.
    const size_t bytes = result_bytes(posted.signature, seating(seat, posted.signature));
    const auto place = static_cast<size_t>(posted.signature.scatters() ? &seat - seats_.data() : 0);
    deliver(seat, posted, payload.subspan(place * bytes, bytes));
    context_.meter.add_bytes(Activity::kCollective, posted.port, Meter::kReceived, kSwitchPort,
                             bytes);
    context_.meter.end(posted.timing);
  }
  advance();
}

void Team::deliver(Seat& seat, Posted& posted, Bytes result) {
  if (result.empty() || posted.result.key == GrantKey::kNone) {
    posted.done.succeed(result);
  } else if (std::byte* data = open(seat, posted, Access::kWrite, result.size())) {
    write_words(data, result.data(), result.size());
    posted.done.succeed();
  }
}

// Null if the memory has been freed under the call, which the rank then cannot finish.
std::byte* Team::open(Seat& seat, Posted& posted, Access access, size_t bytes) {
  const HbmPlace place = access == Access::kRead ? posted.operand : posted.result;
  std::byte* data = nullptr;
  const uma_status status = context_.memory.open(seat.program->identity().channel, place.address,
                                                 place.key, bytes, access, data);
  if (status == UMA_OK) {
    context_.meter.ledger().count(place.key, access, bytes);
    return data;
  }
  std::exchange(posted.done, {})
      .fail(status, status == UMA_ERROR_NOT_MAPPED ? "a buffer was freed during the collective"
                                                   : explain_refusal(status, context_.id));
  give_up_rounds(seat, Breach::kRankFailed);
  return nullptr;
}

void Team::on_standing(const Standing& standing) {
  participant_.hear(standing);
  advance();
}

void Team::on_plane_change(Plane plane) {
  if (context_.planes.up(plane)) {
    participant_.plane_up(plane);
  } else {
    participant_.plane_down(plane);
  }
}

void Team::on_node_lost(NodeId node) {
  if (!lost_node_ && std::ranges::binary_search(nodes_, node)) lost_node_ = node;
}

void Team::on_tick() {
  participant_.tick();
  const TimePoint now = context_.loop.now();
  // A node may stop as soon as its ranks have their last result, while ours is still on its way.
  if (last_results_.runs_out(lost_node_.has_value(), now, kCollectiveTick / 2)) {
    give_up_on(*lost_node_, Breach::kNodeLost);
  }
  const bool waits = awaited_round() != kNoRound || now < checked_until_;
  const bool stuck = waits && planes_reaching(context_, nodes_) == 0;
  if (cut_off_.runs_out(stuck, now, context_.topology.peer_timeout)) {
    const auto unreachable = std::ranges::find_if(
        nodes_, [&](NodeId node) { return planes_reaching(context_, {&node, 1}) == 0; });
    const bool is_theirs = unreachable != nodes_.end() && planes_reaching(context_, {}) != 0;
    give_up_on(is_theirs ? *unreachable : context_.id,
               is_theirs ? Breach::kNodeLost : Breach::kNoPlane);
  }
}

bool Team::finished() const {
  return deserted() && awaited_round() == kNoRound &&
         (lost_node_ || planes_reaching(context_, nodes_) != 0);
}

void Team::give_up_on(NodeId node, Breach::Cause cause) {
  const auto rank = std::ranges::find(places_, node, &Place::node) - places_.begin();
  participant_.declare({participant_.received(), static_cast<uint32_t>(rank), node, cause});
  advance();
}

RoundNumber Team::awaited_round() const {
  RoundNumber round = kNoRound;
  for (const Seat& seat : seats_) {
    if (!seat.posted.empty()) round = std::min(round, seat.posted.begin()->first);
  }
  return round;
}

uint32_t Team::job_rank(uint32_t rank) const {
  return rank < places_.size() ? places_[rank].job_rank : rank;
}

Failure Team::breach_failure() const {
  const Breach& breach = participant_.breach();
  const uint32_t rank = job_rank(breach.rank);
  switch (breach.cause) {
    case Breach::kRankExited:
      return {UMA_ERROR_RANK_LOST, rank_exited_sentence(rank, breach.node)};
    case Breach::kRankLeft:
      return {UMA_ERROR_RANK_LOST, fmt::format("rank {} has left the team", rank)};
    case Breach::kRankFailed:
      return {UMA_ERROR_RANK_LOST,
              fmt::format("rank {} could not finish a collective, so the team has failed", rank)};
    case Breach::kNodeLost:
      return {UMA_ERROR_NODE_LOST, node_lost_sentence(rank, breach.node)};
    default:
      return {UMA_ERROR_SWITCH_LOST,
              fmt::format("for {:g} s no switch joined node {} to the rest of the team; see `uma "
                          "status`",
                          to_seconds(context_.topology.peer_timeout), breach.node)};
  }
}

Failure Team::dispute_failure(Bytes payload) const {
  Dispute dispute{};
  std::memcpy(&dispute, payload.data(), sizeof dispute);
  for (uint32_t& rank : dispute.ranks) rank = job_rank(rank);
  return {UMA_ERROR_MISMATCH, dispute.sentence()};
}

messages::TeamProgress Team::progress() const {
  messages::TeamProgress team{id_, job_};
  const RoundNumber round = awaited_round();
  for (const Seat& seat : seats_) {
    team.ranks.push_back({job_rank(seat.rank), seat.next_round});
    if (const auto posted = seat.posted.find(round); posted != seat.posted.end()) {
      team.round = round;
      team.call = describe(posted->second.signature);
    }
  }
  return team;
}

}  // namespace uma::node
