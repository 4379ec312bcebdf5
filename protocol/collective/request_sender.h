// The sending end of one stream of requests.
#pragma once

#include "base/clock.h"
#include "protocol/collective/request.h"
#include "protocol/fabric/replay_queue.h"

namespace uma::collective {

// For what no link event tells of: a request that a full switch forgot, or that came out of turn.
inline constexpr Duration kRequestPatience = 1s;

class RequestSender {
 public:
  using Done = std::function<void(const Answer& answer, Bytes data)>;

  // The stream keeps to one of the `allowed` planes at a time.
  RequestSender(NodeId node, uint64_t stream, PlaneSet allowed, PlaneSet up, SendToPlane send);

  uint64_t stream() const { return stream_; }
  bool idle() const { return pending_.empty(); }

  // Fills in the request's stream fields. `done` is called once, and may submit.
  void submit(Request request, Bytes node_set, Bytes data, Done done);
  void receive(const Answer& answer, Bytes data);
  // Gives up on all that is unanswered, which may or may not have been applied.
  void fail(uma_status status, PortId culprit);

  void plane_up(unsigned plane);
  void plane_down(unsigned plane);
  void tick(TimePoint now);

 private:
  struct Pending {
    Buffer packet;
    Done done;
  };

  void replay_on_next_plane();
  void send_more();
  void transmit(Pending& pending);

  NodeId node_;
  uint64_t stream_;
  PlaneSet allowed_;
  PlaneSet up_;
  SendToPlane send_;
  uint64_t turn_;                 // picks the plane
  ReplayQueue<Pending> pending_;  // bounded by the programs' slots
};

}  // namespace uma::collective
