// This process's view of one team, and the table that turns a uma_team into it.
#pragma once

#include <uma/collective.h>

#include <functional>
#include <memory>
#include <vector>

#include "libuma/device/process.h"
#include "protocol/collective/records.h"

namespace uma::lib {

using collective::Collective;
using collective::Pattern;
using collective::Signature;
using collective::TeamId;

struct Team {
  Team(Process& its_process, TeamId team_id, uint32_t own_rank,
       std::vector<collective::Place> all_places);

  uint32_t size() const { return static_cast<uint32_t>(places.size()); }
  collective::SeatName seat_name() const { return {id, rank}; }
  // Tells the observer that this rank arrives at a meeting of the team, or departs from it.
  void note_meeting(check::Kind kind) const;
  // Tells the node, unless the team has one rank and so needs none.
  uma_status open();
  // The others' later calls fail, as do this rank's.
  uma_status leave();
  // The same for a rank that cannot finish a call, except that a shrink still counts on it. Returns
  // `status`.
  uma_status abandon_call(uma_status status);
  // Fails if the team has.
  uma_status check();

  Process& process;
  TeamId id;
  uint32_t rank;
  std::vector<collective::Place> places;
  std::vector<uint32_t> seated;  // the rank in each seat
  uint32_t own_seat = 0;
  uint32_t node_count = 0;
  uint32_t fullest_node = 0;  // the most seats on one node

  uint64_t splits = 0;
  bool has_joined = false;   // the call that it is in, as the other ranks see it
  bool has_arrived = false;  // between the halves of a barrier
  Ticket arrival;
  Ticket shrinking;              // outlasts a call that is given up, for the next to wait on
  std::byte* landing = nullptr;  // see landing.h
  uint64_t ring_steps = 0;
};

// Runs the API call `name` on a team that no other thread is in. The job's team is formed by the
// first such call. It catches what `body` throws.
enum class Phase { kWholeCall, kBarrierWait, kAnyTime, kShrink };
uma_status with_team(const char* name, uma_team handle,
                     const std::function<uma_status(Team&)>& body, Phase phase = Phase::kWholeCall);

// Enters an open team in the table.
uma_team add_team(std::unique_ptr<Team> team);

uma_algorithm allreduce_algorithm(uma_team handle);

// Waits for a collective record. Beyond the peer timeout, the first waiting rank says for whom.
uma_status await_ranks(Process& process, Ticket& ticket, collective::WaitRecord subject);

inline uma_status await_ranks(Team& team, Ticket& ticket) {
  return await_ranks(team.process, ticket,
                     {collective::WaitRecord::kTeam, static_cast<uint64_t>(team.id)});
}

}  // namespace uma::lib
