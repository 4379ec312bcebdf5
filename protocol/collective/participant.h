// A node's side of a team: it sends each round's contribution until the result has come.
#pragma once

#include "protocol/collective/team_packets.h"
#include "protocol/fabric/replay_queue.h"

namespace uma::collective {

class Participant {
 public:
  struct Config {
    TeamId team{};
    NodeId node = 0;
    uint32_t node_count = 1;
    uint32_t team_size = 1;
    unsigned planes = 1;
  };

  // Enrols at the switches that are up.
  Participant(const Config& config, PlaneSet up, SendToPlane send);

  RoundNumber next_round() const { return kept_.next(); }
  // All results before this have come.
  RoundNumber received() const { return received_; }
  const Breach& breach() const { return standing_.breach; }

  bool may_contribute() const;
  // Combines the operands of the node's ranks, in rank order, into the next round.
  void contribute(std::span<const Part> operands);
  // True if the result is the first for its round, and has the right size.
  [[nodiscard]] bool accept(const Result& result, Bytes payload);

  void hear(const Standing& standing);
  void declare(const Breach& breach);
  void plane_up(unsigned plane);
  void plane_down(unsigned plane);
  // A few times a second, to look for a plane that all nodes have.
  void tick();
  // The last call.
  void leave();

 private:
  struct Kept {
    Buffer packet;
    size_t result_bytes;
  };

  void propose(PlaneSet planes);
  void adopt(Standing standing);
  void announce(Message message);
  void send(const Buffer& contribution);

  Config config_;
  PlaneSet up_;
  SendToPlane send_;
  Standing standing_;
  RoundNumber received_ = 0;
  // At most two windows. It has no timer: only a new view can have lost a contribution.
  ReplayQueue<Kept> kept_;
};

}  // namespace uma::collective
