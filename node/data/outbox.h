// The way out for programs' requests: it refuses those with no route, paces them if the topology
// asks, and gives turns to those who wait for room.
#pragma once

#include <map>

#include "node/core/service.h"

namespace uma::node {

class Outbox {
 public:
  explicit Outbox(const Context& context);

  // `on_answer` is called once, perhaps from here. Requests from one GPU stay in order.
  void send(PortId source, Request request, Requester::OnAnswer on_answer);
  bool has_room(PortId source, NodeId destination) const;
  // After has_room() said no: calls `turn` once there is room, first come first served.
  void wait_for_room(PortId source, NodeId destination, std::function<void()> turn);

 private:
  struct Waiter {
    PortId source;
    std::function<void()> turn;
  };

  void submit(Request request, Requester::OnAnswer on_answer);
  void note_failure(NodeId node, const Answer& answer) const;
  void pace(PortId source, Request request, Requester::OnAnswer on_answer);

  void give_turns();

  const Context& context_;
  std::vector<std::string> refusals_;  // by node; empty if there is a route
  std::map<NodeId, std::deque<Waiter>> waiters_;
  Deferred turns_;
  Timer tick_;
};

}  // namespace uma::node
