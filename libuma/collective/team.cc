// The table of this process's teams, and the C calls that make and describe them.
#include "libuma/collective/team.h"

#include <uma/interop.h>
#include <uma/memory.h>
#include <uma/recovery.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>

#include "libuma/collective/arguments.h"
#include "libuma/collective/rounds.h"
#include "libuma/device/allocation.h"
#include "libuma/device/progress.h"
#include "libuma/support/on_unwind.h"

namespace uma::lib {
namespace {

using collective::WaitRecord;

uma_algorithm default_algorithm() {
  const char* setting = std::getenv("UMA_ALLREDUCE");
  const std::string name = setting != nullptr ? setting : "";
  if (name == "ring") return UMA_ALGORITHM_RING;
  if (name.empty() || name == "switch") return UMA_ALGORITHM_SWITCH;
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                "UMA_ALLREDUCE is \"" + name + "\"; it can be \"switch\" or \"ring\"");
}

struct Membership {
  uint32_t rank = 0;
  std::vector<collective::Place> places;  // those of the job's team have no node
  uma_algorithm algorithm = default_algorithm();
  std::unique_ptr<Team> team;  // null until the job's team has formed
  Ticket joining;              // outlasts a call that is given up, for the next to wait on
  std::atomic_flag in_use;
};

class Teams : public Feature {
 public:
  explicit Teams(Process& process) {
    auto world = std::make_shared<Membership>();
    world->rank = static_cast<uint32_t>(process.rank());
    for (int rank = 0; rank < process.size(); ++rank)
      world->places.push_back({static_cast<uint16_t>(rank)});
    table_[UMA_WORLD] = std::move(world);
  }
  ~Teams() override {
    for (const auto& [handle, membership] : table_) {
      membership->joining.abandon();
      if (membership->team) membership->team->shrinking.abandon();
      // Or its slot would keep uma_finalize waiting for the other ranks.
      if (membership->team && membership->team->arrival) membership->team->leave();
    }
  }

  std::shared_ptr<Membership> at(uma_team handle) {
    const std::lock_guard lock(mutex_);
    const auto entry = table_.find(handle);
    if (entry != table_.end()) return entry->second;
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "this process has no team " + std::to_string(handle) + ", or has destroyed it");
  }

  uma_team add(std::unique_ptr<Team> team) {
    auto membership = std::make_shared<Membership>();
    membership->rank = team->rank;
    membership->places = team->places;
    membership->team = std::move(team);
    const std::lock_guard lock(mutex_);
    return table_.emplace(Process::new_handle(), std::move(membership)).first->first;
  }

  void remove(uma_team handle) {
    const std::lock_guard lock(mutex_);
    table_.erase(handle);
  }

 private:
  std::mutex mutex_;
  std::map<uma_team, std::shared_ptr<Membership>> table_;
};

Teams& teams() { return Process::current()->feature<Teams>(); }

// The team that a kJoinWorld or kShrinkTeam record is answered with.
std::unique_ptr<Team> team_of_answer(Process& process, collective::Place place_before,
                                     Bytes answer) {
  Reader reader(answer);
  TeamId id{};
  std::vector<collective::Place> places;
  UMA_ASSERT(reader.read(id));
  for (collective::Place place{}; reader.read(place);) places.push_back(place);
  const auto own = std::ranges::find(places, place_before);
  UMA_ASSERT(own != places.end());
  const auto rank = static_cast<uint32_t>(own - places.begin());
  return std::make_unique<Team>(process, id, rank, std::move(places));
}

uma_status form_world(Process& process, RecordKind kind, Ticket& ticket,
                      std::unique_ptr<Team>& team) {
  if (process.size() == 1) {
    team = std::make_unique<Team>(process, TeamId{}, 0,
                                  std::vector<collective::Place>{{0, process.node()}});
    return UMA_OK;
  }
  // What ended an earlier call need not end this one, which may be a shrink.
  if (ticket && await_ranks(process, ticket, {WaitRecord::kJob, 0}) != UMA_OK) ticket = {};
  if (!ticket) ticket = process.queue().submit(kind, {});
  const uma_status status = await_ranks(process, ticket, {WaitRecord::kJob, 0});
  const collective::Place own{static_cast<uint16_t>(process.rank()), process.node()};
  if (status == UMA_OK) team = team_of_answer(process, own, ticket.answer());
  ticket = {};
  return status;
}

uma_status shrink(Team& parent, uma_team& handle) {
  if (parent.size() == 1) {
    handle = teams().add(std::make_unique<Team>(parent.process, parent.id, 0, parent.places));
    return UMA_OK;
  }
  if (!parent.shrinking) {
    // No write of the old team may land in a buffer that the new one uses.
    Queue& queue = parent.process.queue();
    queue.drain();
    parent.shrinking = queue.submit(collective::kShrinkTeam, {bytes_of(parent.seat_name())});
  }
  const HoldingSlots holding;
  Waiting waiting(parent.process.port());
  wait_and_tell(parent.shrinking, Duration::max(), waiting);
  Ticket ticket = std::exchange(parent.shrinking, {});
  UMA_TRY(ticket.wait());
  handle = teams().add(team_of_answer(parent.process, parent.places[parent.rank], ticket.answer()));
  return UMA_OK;
}

struct Choice {
  int color;
  int key;
};

std::unique_ptr<Team> team_of_color(Team& parent, const std::vector<Choice>& choices) {
  const int color = choices[parent.rank].color;
  const uint64_t id = collective::mix(static_cast<uint64_t>(parent.id), parent.splits++);
  if (color < 0) return nullptr;
  std::vector<uint32_t> members;
  for (uint32_t rank = 0; rank < parent.size(); ++rank) {
    if (choices[rank].color == color) members.push_back(rank);
  }
  std::ranges::stable_sort(members, {}, [&](uint32_t rank) { return choices[rank].key; });
  std::vector<collective::Place> places(members.size());
  std::ranges::transform(members, places.begin(), [&](uint32_t r) { return parent.places[r]; });
  const auto rank =
      static_cast<uint32_t>(std::ranges::find(members, parent.rank) - members.begin());
  return std::make_unique<Team>(parent.process,
                                TeamId{collective::mix(id, static_cast<uint64_t>(color))}, rank,
                                std::move(places));
}

uma_status split(Team& parent, Choice choice, uma_team& handle) {
  const Signature signature{.collective = Collective::kSplit};
  std::vector<Choice> choices;
  UMA_TRY(gather_values(parent, signature, choice, choices));
  std::unique_ptr<Team> team = team_of_color(parent, choices);
  const uma_status opened = team ? team->open() : UMA_OK;
  // From here on every node knows the team, and so can tell of a rank that exits.
  const uma_status status = agree(parent, signature, opened);
  if (team && status == UMA_OK) {
    handle = teams().add(std::move(team));
  } else if (team && opened == UMA_OK) {
    team->leave();
  }
  return status;
}

// -1 if `describe` throws.
template <class Describe>
int query(Describe describe) {
  int answer = -1;
  with_process([&](Process&) {
    answer = static_cast<int>(describe());
    return UMA_OK;
  });
  return answer;
}

}  // namespace

Team::Team(Process& its_process, TeamId team_id, uint32_t own_rank,
           std::vector<collective::Place> all_places)
    : process(its_process),
      id(team_id),
      rank(own_rank),
      places(std::move(all_places)),
      seated(places.size()) {
  std::iota(seated.begin(), seated.end(), 0);
  std::ranges::stable_sort(seated, {}, [&](uint32_t other) { return places[other].node; });
  for (uint32_t seat = 0, neighbours = 0; seat < size(); ++seat) {
    if (seat == 0 || places[seated[seat]].node != places[seated[seat - 1]].node) {
      ++node_count;
      neighbours = 0;
    }
    fullest_node = std::max(fullest_node, ++neighbours);
    if (seated[seat] == rank) own_seat = seat;
  }
}

void Team::note_meeting(check::Kind kind) const {
  process.observer().note(
      {.kind = kind, .address = static_cast<uint64_t>(id), .bytes = size(), .value = rank});
}

uma_status Team::open() {
  if (size() == 1) return UMA_OK;
  return process.queue().call(collective::kOpenTeam,
                              {bytes_of(seat_name()), std::as_bytes(std::span(places))});
}

uma_status Team::leave() {
  if (size() == 1) return UMA_OK;
  // A shrink that was given up still makes this rank part of the new team.
  if (Ticket ticket = std::exchange(shrinking, {}); ticket && ticket.wait() == UMA_OK)
    return team_of_answer(process, places[rank], ticket.answer())->leave();
  return process.queue().call(collective::kLeaveTeam, {bytes_of(seat_name())});
}

uma_status Team::abandon_call(uma_status status) {
  if (size() == 1) return status;
  const std::string sentence = last_sentence();
  process.queue().call(collective::kFailTeam, {bytes_of(seat_name())});
  return fail(status, "%s", sentence.c_str());
}

uma_status Team::check() {
  return size() == 1 ? UMA_OK
                     : process.queue().call(collective::kCheckTeam, {bytes_of(seat_name())});
}

uma_status with_team(const char* name, uma_team handle,
                     const std::function<uma_status(Team&)>& body, Phase phase) {
  return with_process(
      [&](Process& process) {
        const check::Blocking blocking(process.observer().scheduler());
        const std::shared_ptr<Membership> membership = teams().at(handle);
        if (membership->in_use.test_and_set(std::memory_order_acquire)) {
          return fail(UMA_ERROR_INVALID_ARGUMENT, "%s: another thread is in a call on this team",
                      name);
        }
        // A thread that is cancelled, or jumps out, must not leave the other ranks waiting.
        OnUnwind give_up([&] {
          if (membership->team) membership->team->abandon_call(UMA_ERROR_RANK_LOST);
          membership->in_use.clear(std::memory_order_release);
        });
        const uma_status status = guarded([&] {
          const bool has_arrived = membership->team && membership->team->has_arrived;
          if (phase < Phase::kAnyTime && has_arrived != (phase == Phase::kBarrierWait)) {
            return fail(UMA_ERROR_INVALID_ARGUMENT, "%s needs %s first", name,
                        has_arrived ? "uma_barrier_wait" : "uma_barrier_arrive");
          }
          const RecordKind join =
              phase == Phase::kShrink ? collective::kJoinSurvivors : collective::kJoinWorld;
          if (!membership->team)
            UMA_TRY(form_world(process, join, membership->joining, membership->team));
          membership->team->has_joined = false;
          return body(*membership->team);
        });
        give_up.dismiss();
        membership->in_use.clear(std::memory_order_release);
        return status;
      },
      name);
}

uma_team add_team(std::unique_ptr<Team> team) { return teams().add(std::move(team)); }

uma_algorithm allreduce_algorithm(uma_team handle) { return teams().at(handle)->algorithm; }

uma_status await_ranks(Process& process, Ticket& ticket, WaitRecord subject) {
  const HoldingSlots holding;
  Waiting waiting(process.port());
  // Each line comes after twice the time of the one before.
  for (Duration waited{}, nap = process.fabric().peer_timeout; !wait_and_tell(ticket, nap, waiting);
       nap = waited) {
    waited += nap;
    Ticket question = process.queue().submit(collective::kExplainWait, {bytes_of(subject)});
    if (question.wait() != UMA_OK || question.answer().empty()) continue;
    const Uninterrupted uninterrupted;  // printing is a cancellation point
    std::fprintf(stderr, "uma: after %g s, %.*s\n", to_seconds(waited),
                 static_cast<int>(question.answer().size()),
                 reinterpret_cast<const char*>(question.answer().data()));
  }
  return ticket.wait();
}

}  // namespace uma::lib

using namespace uma::lib;

int uma_team_rank(uma_team team) {
  return query([&] { return teams().at(team)->rank; });
}

int uma_team_size(uma_team team) {
  return query([&] { return teams().at(team)->places.size(); });
}

int uma_team_translate(uma_team from, int rank, uma_team to) {
  return query([&]() -> ptrdiff_t {
    const auto source = teams().at(from);
    const auto target = teams().at(to);
    if (rank < 0 || rank >= std::ssize(source->places)) return -1;
    const uma::collective::Place wanted = source->places[static_cast<size_t>(rank)];
    const auto& places = target->places;
    auto place = std::ranges::find(places, wanted);
    // The job's team has one rank for all the seats of a process.
    if (from == UMA_WORLD || to == UMA_WORLD)
      place = std::ranges::find(places, wanted.job_rank, &uma::collective::Place::job_rank);
    return place != places.end() ? place - places.begin() : -1;
  });
}

uma_status uma_team_split(uma_team parent, int color, int key, uma_team* team) {
  if (team == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "uma_team_split: team is null");
  *team = UMA_NO_TEAM;
  return with_team(__func__, parent, [&](Team& self) { return split(self, {color, key}, *team); });
}

uma_status uma_team_shrink(uma_team parent, uma_team* team) {
  if (team == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "uma_team_shrink: team is null");
  *team = UMA_NO_TEAM;
  return with_team(
      __func__, parent, [&](Team& self) { return shrink(self, *team); }, Phase::kShrink);
}

uma_status uma_team_check(uma_team team) {
  return with_process([&](Process& process) {
    if (team != UMA_WORLD) return teams().at(team)->team->check();
    // Another thread may be forming it, so the node is left to find it.
    return process.queue().call(uma::collective::kCheckTeam,
                                {uma::bytes_of(uma::collective::SeatName{
                                    TeamId{}, static_cast<uint64_t>(process.rank())})});
  });
}

uma_status uma_team_abort(uma_team team) {
  if (team == UMA_WORLD) return fail(UMA_ERROR_INVALID_ARGUMENT, "UMA_WORLD cannot be aborted");
  return with_process([&](Process& process) {
    const std::shared_ptr<Membership> membership = teams().at(team);
    const Team& self = *membership->team;
    if (self.size() == 1) return UMA_OK;
    return process.queue().call(uma::collective::kFailTeam, {uma::bytes_of(self.seat_name())});
  });
}

uma_status uma_team_destroy(uma_team team) {
  if (team == UMA_NO_TEAM) return UMA_OK;
  if (team == UMA_WORLD) return fail(UMA_ERROR_INVALID_ARGUMENT, "UMA_WORLD cannot be destroyed");
  const auto destroy = [&](Team& self) {
    teams().remove(team);
    UMA_TRY(self.leave());
    return free_memory(self.process, self.landing);
  };
  return with_team(__func__, team, destroy, Phase::kAnyTime);
}

uma_status uma_team_set_allreduce(uma_team team, uma_algorithm algorithm) {
  return with_process([&](Process&) {
    if (number_of(algorithm) > UMA_ALGORITHM_RING) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no such all-reduce algorithm");
    }
    teams().at(team)->algorithm = algorithm;
    return UMA_OK;
  });
}
