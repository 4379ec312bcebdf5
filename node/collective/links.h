// Joins the collective protocol's state machines to the node's planes and clock.
#pragma once

#include "node/core/service.h"
#include "protocol/collective/records.h"
#include "protocol/collective/request_sender.h"

namespace uma::node {

// Not the semantic layer's, which are for one home.
using collective::Answer;
using collective::Request;

// How often the services look at their clocks, while they have anything to look after.
inline constexpr Duration kCollectiveTick = 200ms;

inline void keep_ticking(Timer& timer) {
  if (timer.deadline() == kNever) timer.set_after(kCollectiveTick);
}

collective::SendToPlane sender_of(const Context& context);
// The planes that are up here and reach all of `nodes`.
collective::PlaneSet planes_reaching(const Context& context, std::span<const NodeId> nodes);

// Reads the struct of a collective packet, if it is this message.
template <Plain Header>
bool read_packet(const PacketHeader& header, Bytes body, collective::Message message, Header& value,
                 Bytes& payload) {
  Reader reader(body);
  if (header.kind != PacketKind::kCollective || !reader.read(value)) return false;
  payload = reader.rest();
  // Only a request comes from another node.
  return value.message == message &&
         (header.source.node() == kSwitchNode || message == collective::Message::kRequest);
}

// Tells when a condition has held, at every look, for a given time.
class Patience {
 public:
  bool runs_out(bool condition, TimePoint now, Duration limit) {
    since_ = condition ? std::min(since_, now) : kNever;
    return condition && now - since_ >= limit;
  }

 private:
  TimePoint since_ = kNever;
};

// A stream of requests that keeps to the planes that reach its nodes, and fails with
// UMA_ERROR_SWITCH_LOST when there has been none for the peer timeout.
class RequestStream : public collective::RequestSender {
 public:
  RequestStream(const Context& context, collective::PlaneSet allowed, std::vector<NodeId> nodes);

  const std::vector<NodeId>& nodes() const { return nodes_; }
  void on_route_change(Plane plane, NodeId node);
  void on_tick();

 private:
  const Context& context_;
  collective::PlaneSet allowed_;
  std::vector<NodeId> nodes_;  // sorted
  Patience cut_off_;
};

}  // namespace uma::node
