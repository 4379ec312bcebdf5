// The node's table of teams: it routes records, packets and events to them, and closes them.
#include <fmt/core.h>

#include <unordered_set>

#include "net/messages/status.h"
#include "node/collective/jobs.h"
#include "node/collective/services.h"
#include "node/collective/shrinks.h"

namespace uma::node {
namespace {

using namespace collective;

// A finished team stays for twice the peer timeout, in case another node needs a replay. Beyond
// this many, it stays only long enough for the others to have seen a link change.
constexpr size_t kMaxFinishedTeams = 64;
constexpr Duration kShortestStay = 1s;

// A program cannot name another channel's team, whatever ID it gives.
TeamId scoped(ChannelId channel, TeamId id) {
  return TeamId{mix(static_cast<uint64_t>(channel), static_cast<uint64_t>(id))};
}

class TeamService : public Teams {
 public:
  TeamService(const Context& context, std::function<bool()> is_draining)
      : context_(context),
        jobs_(context, std::bind_front(&TeamService::open, this),
              std::bind_front(&TeamService::find, this)),
        shrinks_(context, std::bind_front(&TeamService::open, this),
                 std::bind_front(&TeamService::find, this), std::move(is_draining)),
        timer_(context.loop, [this] { tick(); }) {
    context.manager.serve<messages::GetTeamProgress>([this](messages::GetTeamProgress) {
      std::vector<messages::TeamProgress> teams;
      teams.reserve(teams_.size());
      for (const auto& [id, team] : teams_) teams.push_back(team->progress());
      return teams;
    });
  }

  bool serves(RecordKind kind) const override {
    return (kind >= kJoinWorld && kind <= kExplainWait) ||
           (kind >= kShrinkTeam && kind <= kJoinSurvivors);
  }

  bool on_record(Program& program, const RecordHeader& header, Bytes body) override {
    const Completion done = program.completion(header);
    if (header.kind == kRound) {
      const auto record = body_as<RoundRecord>(body);
      team_of(program, scoped(program.identity().channel, record.seat.team), record.seat.rank)
          .post(context_.gpu_of(header), record, done);
    } else if (header.kind == kJoinWorld || header.kind == kJoinSurvivors) {
      jobs_.join(program, header.kind == kJoinSurvivors, done);
    } else if (header.kind == kShrinkTeam) {
      const auto seat = body_as<SeatName>(body);
      shrinks_.arrive(program, seat, scoped(program.identity().channel, seat.team), done);
    } else if (header.kind == kExplainWait) {
      explain_wait(program.identity(), body_as<WaitRecord>(body), done);
    } else {
      serve_at_once(program, header.kind, body);
      done.succeed();
    }
    return true;
  }

  void on_packet(Plane /*plane*/, const PacketHeader& header, Bytes body) override {
    Result result;
    StandingMessage news;
    Bytes payload;
    if (read_packet(header, body, Message::kResult, result, payload)) {
      if (Team* team = find(result.team)) team->on_result(result, payload);
    } else if (read_packet(header, body, Message::kStanding, news, payload)) {
      if (Team* team = find(news.team)) team->on_standing(news.standing);
    }
  }

  void on_program_attached(Program& program) override { jobs_.on_program_attached(program); }
  void on_program_gone(Program& program) override {
    jobs_.on_program_gone(program);
    shrinks_.on_program_gone(program);
    for (const auto& [id, team] : teams_) team->on_program_gone(program);
  }
  void on_program_abandoned(Program& program) override { on_program_gone(program); }
  void on_route_change(Plane plane, NodeId node) override {
    // Nodes may now need news or a replay, so every stay begins again.
    finished_.clear();
    if (node != context_.id) return;
    for (const auto& [id, team] : teams_) team->on_plane_change(plane);
  }
  void on_node_lost(NodeId node, Epoch /*epoch*/) override {
    for (const auto& [id, team] : teams_) team->on_node_lost(node);
  }
  void on_manager_joined() override { jobs_.on_manager_joined(); }
  void report(messages::NodeReport& status) const override { status.teams = teams_in_use(); }

  std::optional<Failure> failure_of(const Program& program) const override {
    for (const auto& [id, team] : teams_) {
      if (team->has(program) && team->failure()) return team->failure();
    }
    return jobs_.failure_of(program);
  }

 private:
  Team* find(TeamId id) {
    const auto entry = teams_.find(id);
    return entry != teams_.end() ? entry->second.get() : nullptr;
  }

  Team& team_of(const Program& program, TeamId key, uint64_t rank) {
    Team* team = find(key);
    if (team != nullptr && team->holds(program, rank)) return *team;
    throw Failure(UMA_ERROR_RANK_LOST, "this rank has left the team");
  }

  size_t teams_in_use() const {
    return static_cast<size_t>(
        std::ranges::count_if(teams_, [](const auto& entry) { return !entry.second->deserted(); }));
  }

  Team& open(ChannelId channel, TeamId id, const std::string& job, std::vector<Place> places) {
    id = scoped(channel, id);
    std::unique_ptr<Team>& team = teams_[id];
    if (!team) team = std::make_unique<Team>(context_, id, job, std::move(places));
    keep_ticking(timer_);
    return *team;
  }

  void serve_at_once(const Program& program, RecordKind kind, Bytes body) {
    if (kind == kOpenTeam) return open_split(program, body);
    const auto [id, rank] = body_as<SeatName>(body);
    const TeamId key = scoped(program.identity().channel, id);
    if (kind == kFailTeam) return team_of(program, key, rank).fail(rank);
    if (kind == kCheckTeam)
      return id == TeamId{} ? check_job(program) : team_of(program, key, rank).check();
    shrinks_.withdraw(program, key, rank);
    if (Team* team = find(key); team != nullptr && team->holds(program, rank)) team->leave(rank);
  }

  void check_job(const Program& program) {
    if (const std::optional<Failure> failure = jobs_.failure_of(program)) throw Failure(*failure);
    if (const std::optional<TeamId> key = jobs_.team_of(program))
      team_of(program, *key, program.identity().rank).check();
  }

  void open_split(const Program& program, Bytes body) {
    Reader reader(body);
    SeatName record{};
    std::vector<Place> places;
    const bool whole = reader.read(record);
    for (Place place{}; reader.read(place);) places.push_back(place);
    const auto exists = [&](Place place) { return place.node < context_.topology.nodes.size(); };
    if (!whole || places.size() < 2 || places.size() > kMaxTeamRanks ||
        record.rank >= places.size() || places[record.rank].node != context_.id ||
        !std::ranges::all_of(places, exists)) {
      throw Failure(UMA_ERROR_PROTOCOL, "it described a malformed team");
    }
    const Identity& identity = program.identity();
    if (find(scoped(identity.channel, record.team)) == nullptr &&
        teams_in_use() >= context_.topology.teams) {
      throw Failure(UMA_ERROR_LIMIT,
                    fmt::format("node {} is in {} teams already; destroy some, or raise \"teams\" "
                                "in the topology",
                                context_.id, context_.topology.teams));
    }
    open(identity.channel, record.team, job_label(identity), std::move(places))
        .seat(record.rank, &program);
  }

  void explain_wait(const Identity& identity, const WaitRecord& wait, const Completion& done) {
    if (!context_.manager.joined()) return done.succeed();
    uint64_t subject = wait.kind == WaitRecord::kJob ? Jobs::key_of(identity) : wait.id;
    if (wait.kind == WaitRecord::kTeam) {
      subject = static_cast<uint64_t>(scoped(identity.channel, TeamId{wait.id}));
    }
    context_.manager.call(
        messages::ExplainWait{subject, identity.rank},
        [done](const control::Reply<std::string>& reply) { done.succeed(bytes_in(reply.result)); });
  }

  void tick() {
    for (const auto& [id, team] : teams_) team->on_tick();
    close_finished();
    if (!teams_.empty()) keep_ticking(timer_);
  }

  void close_finished() {
    const TimePoint now = context_.loop.now();
    std::unordered_set<TeamId> listed;
    for (const Finished& entry : finished_) listed.insert(entry.team);
    for (const auto& [id, team] : teams_) {
      if (!listed.contains(id) && team->finished()) finished_.push_back({id, now});
    }
    while (!finished_.empty() &&
           now - finished_.front().since >= (finished_.size() > kMaxFinishedTeams
                                                 ? kShortestStay
                                                 : 2 * context_.topology.peer_timeout)) {
      const auto entry = teams_.find(finished_.front().team);
      finished_.pop_front();
      if (!entry->second->finished()) continue;
      entry->second->close();
      teams_.erase(entry);
    }
  }

  struct Finished {
    TeamId team;
    TimePoint since;
  };

  const Context& context_;
  std::unordered_map<TeamId, std::unique_ptr<Team>> teams_;
  std::deque<Finished> finished_;
  Jobs jobs_;
  Shrinks shrinks_;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Teams> make_team_service(const Context& context,
                                         std::function<bool()> is_draining) {
  return std::make_unique<TeamService>(context, std::move(is_draining));
}

}  // namespace uma::node
