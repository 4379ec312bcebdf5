// One team at one node: it lines up its ranks' rounds, and hands them the results.
#pragma once

#include <map>

#include "net/messages/waits.h"
#include "node/collective/links.h"
#include "node/core/meter.h"
#include "protocol/collective/participant.h"

namespace uma::node {

class Team {
 public:
  using Breach = collective::Breach;
  using RoundNumber = collective::RoundNumber;

  // `places` has an entry for each rank, and names only nodes that exist.
  Team(const Context& context, collective::TeamId id, std::string job,
       std::vector<collective::Place> places);

  collective::TeamId id() const { return id_; }
  // `program` is null for a rank that has exited already. Throws unless the seat is here and free.
  void seat(uint64_t rank, const Program* program);
  bool is_taken(uint64_t rank) const;
  // A program may hold several seats.
  bool has(const Program& program) const;
  bool holds(const Program& program, uint64_t rank) const;
  const std::vector<collective::Place>& places() const { return places_; }
  // The ranks on this node that have not left.
  std::map<uint32_t, const Program*> present() const;
  // The calls that take a rank need it to be held.
  void leave(uint64_t rank);
  void on_program_gone(const Program& program);
  // Fails the team from the first round that this rank will not make. It keeps its seat.
  void fail(uint64_t rank);
  // Why some round will never finish.
  std::optional<Failure> failure() const;
  bool deserted() const;
  bool has_finished_a_round() const { return participant_.received() > 0; }

  // Throws if the round cannot be made.
  void post(PortId port, const collective::RoundRecord& record, const Completion& done);
  // For a rank that waits for the others outside any round. Throws if a rank or node is gone.
  void check();

  void on_result(const collective::Result& result, Bytes payload);
  void on_standing(const collective::Standing& standing);
  void on_plane_change(Plane plane);
  void on_node_lost(NodeId node);
  void on_tick();

  // Whether it is deserted and has all its results, and the other nodes can hear of that. They may
  // still ask for a replay.
  bool finished() const;
  void close() { participant_.leave(); }

  // How far each rank has come, for the manager's survey.
  messages::TeamProgress progress() const;

 private:
  struct Posted {
    collective::Signature signature;
    collective::HbmPlace operand;
    collective::HbmPlace result;
    Completion done;
    PortId port;
    Timing timing;
  };
  struct Seat {
    uint32_t rank;
    bool taken = false;
    const Program* program = nullptr;
    RoundNumber next_round = 0;
    std::map<RoundNumber, Posted> posted;  // bounded by the program's slots
  };

  Seat& seat_of(uint64_t rank);
  collective::Seats seating(const Seat& seat, const collective::Signature& signature) const;
  void vacate(Seat& seat, Breach::Cause cause);
  void give_up_rounds(Seat& seat, Breach::Cause cause);
  void advance();
  void contribute(RoundNumber round);
  void deliver(Seat& seat, Posted& posted, Bytes result);
  std::byte* open(Seat& seat, Posted& posted, Access access, size_t bytes);
  void give_up_on(NodeId node, Breach::Cause cause);
  RoundNumber awaited_round() const;
  Failure breach_failure() const;
  Failure dispute_failure(Bytes payload) const;
  uint32_t job_rank(uint32_t rank) const;

  const Context& context_;
  collective::TeamId id_;
  std::string job_;
  std::vector<collective::Place> places_;
  std::vector<NodeId> nodes_;  // sorted
  std::vector<Seat> seats_;
  collective::Participant participant_;
  std::optional<NodeId> lost_node_;
  TimePoint checked_until_;
  Patience last_results_;
  Patience cut_off_;
};

}  // namespace uma::node
