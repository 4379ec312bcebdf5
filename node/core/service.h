// How a feature plugs into the node: what it may use, and what it is told.
#pragma once

#include "net/daemon/manager_link.h"
#include "node/core/program.h"
#include "protocol/semantic/transport.h"

namespace uma::messages {
struct NodeReport;
struct NodeWaits;
}  // namespace uma::messages

namespace uma::node {

class Meter;
class Pacer;

// What the manager last said of a node.
struct Member {
  Epoch epoch = Epoch::kNone;  // of its latest incarnation; kNone if it never joined
  bool lost = false;
  std::string why;  // a sentence, if lost
};

// All of it outlives every service.
struct Context {
  Loop& loop;
  const Topology& topology;
  NodeId id;
  Epoch epoch;
  Memory& memory;  // this node's HBM. Open it anew for each use: it may be freed in between.
  Planes& planes;
  Requester& requester;
  Pacer& pacer;
  control::ManagerLink& manager;
  const std::vector<Member>& members;
  Meter& meter;

  // Calls a method that `node` serves on its ManagerLink, through the manager unless it is this
  // node, which may reply before this returns. It may arrive twice.
  template <control::CallMessage M, class OnReply>
  void call_node(NodeId node, const M& message, OnReply on_reply) const {
    call_node_raw({node, M::kMethod, control::Document::of(message)},
                  control::decoding<M>(std::move(on_reply)));
  }
  void call_node_raw(const messages::Relay& call, control::OnRawReply on_reply) const;
  // Throws a Failure that gives the reason unless `node` exists and there is a route to it.
  void require_route(NodeId node) const;
  // The GPU that a record comes from. Throws unless it is one of this node's.
  PortId gpu_of(const RecordHeader& header) const;
};

// Ends a program's call as the control call that served it has ended.
void complete_with(const Completion& done, const control::Outcome& outcome, Bytes answer = {});

// Everything is called on the loop's thread.
class Service {
 public:
  virtual ~Service() = default;

  virtual bool serves(RecordKind kind) const = 0;
  // As Program::Owner::on_record. Every record with a slot is completed once, now or later. The
  // body lasts until this returns, and the program can still change it.
  virtual bool on_record(Program& program, const RecordHeader& header, Bytes body) = 0;

  virtual void on_program_attached(Program& /*program*/) {}
  // Its completions already do nothing, and it is destroyed after this.
  virtual void on_program_gone(Program& /*program*/) {}
  // It gave this node up while the node was frozen. It sends no more, but still maps its memory.
  virtual void on_program_abandoned(Program& /*program*/) {}

  // A packet that is not memory traffic. The body lasts until this returns.
  virtual void on_packet(Plane /*plane*/, const PacketHeader& /*header*/, Bytes /*body*/) {}
  // Packets to or from `node` may have been lost on that plane. For this node's own number, the
  // plane went up or down, or its link was made anew: ask Planes::up().
  virtual void on_route_change(Plane /*plane*/, NodeId /*node*/) {}
  // That incarnation of a node has died, left, or been replaced.
  virtual void on_node_lost(NodeId /*node*/, Epoch /*epoch*/) {}
  // This node is about to tell a manager all that it knows.
  virtual void before_join() {}
  // The manager has taken this node back, and may have forgotten everything.
  virtual void on_manager_joined() {}

  // Adds to this node's entry in `uma status --json`.
  virtual void report(messages::NodeReport& /*status*/) const {}
  // Adds to what `uma status --waits` learns from this node.
  virtual void explain_waits(messages::NodeWaits& /*waits*/) const {}
};

}  // namespace uma::node
