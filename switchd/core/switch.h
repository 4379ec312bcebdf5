// One switch plane, with no I/O: routes by port ID, and the queues of its links.
#pragma once

#include <map>
#include <set>

#include "protocol/fabric/planes.h"
#include "topology/topology.h"

namespace uma::switchd {

// What computes in the switch. It gets the packets for kSwitchNode and kMulticastNode.
class Engine {
 public:
  virtual ~Engine() = default;
  // The source is not forged. The body lasts until this returns; the sender gets its credit back
  // when the last copy of `hold` is dropped.
  virtual void on_packet(const PacketHeader& header, Bytes body, Hold hold) = 0;
  // The node became reachable or unreachable, or has a new epoch. Packets may have been lost.
  virtual void on_port_change(NodeId node) = 0;
  // The manager has withdrawn the node's route, or given it to a new incarnation.
  virtual void on_node_gone(NodeId node, Epoch epoch) = 0;
};

struct PortCounters {
  TrafficCounters in;   // from the node
  TrafficCounters out;  // to it
};

struct SwitchCounters {
  TrafficCounters forwarded;  // all that was sent on, the engine's packets included
  TrafficCounters engine;     // what the engine received
  uint64_t no_route = 0;
  uint64_t refused = 0;  // malformed, with a forged source, or for another partition
};

class Switch {
 public:
  // `wants_announce` asks for a call to announce() soon.
  Switch(const Topology& topology, unsigned rack, std::function<void()> wants_announce);

  void set_engine(Engine* engine) { engine_ = engine; }
  // From the manager. A node is served only while its link has this epoch. kNone withdraws it.
  void set_route(NodeId node, Epoch epoch);
  // Takes over the link's handlers until it is detached or replaced. Throws a Failure if the
  // topology has no such port here.
  void attach(const PortHello& hello, Link& link);
  void detach(const PortHello& hello);
  // Drops every queued packet and tells nobody. It must come before the links are destroyed.
  void detach_all();
  // Tells the ports what has changed, in one packet each.
  void announce();

  // For the engine. One buffer may go to many nodes; its header's source is kSwitchNode or
  // kMulticastNode. It is dropped if the node is not reachable, and `hold` is kept while it waits.
  void send(NodeId node, Buffer packet, Hold hold = {});
  // kNone unless the node is attached here and routed.
  Epoch epoch_of(NodeId node) const;
  // Whether the two may share a team or a multicast object.
  bool same_clique(NodeId a, NodeId b) const { return domains_[a] == domains_[b]; }
  size_t queued_bytes(NodeId node) const;
  const Topology& topology() const { return topology_; }

  const SwitchCounters& counters() const { return counters_; }
  const PortCounters& counters(NodeId node) const { return nodes_[node].counters; }
  const LinkCounters* link_counters(NodeId node) const;

 private:
  struct Port {
    PortHello hello;
    Egress egress;
  };
  struct Node {
    std::shared_ptr<Port> port;
    Epoch route = Epoch::kNone;
    Reachability remote{};  // for a node of another rack, as its switch last said
    PortCounters counters;
  };

  std::shared_ptr<Port>& place_of(const PortHello& hello);
  void receive(const std::shared_ptr<Port>& from, Lane lane, Bytes packet);
  bool admits(const Port& from, Lane lane, const PacketHeader& header);
  bool may_reach(NodeId source, NodeId destination);
  Port* port_toward(NodeId node);
  static Hold hold_credit(const std::shared_ptr<Port>& from, Lane lane, size_t bytes);
  void learn(unsigned rack, Bytes entries);
  void changed(NodeId node);
  Reachability reachability(NodeId node) const;
  template <class Nodes>
  Buffer announcement(const Nodes& nodes) const;

  const Topology& topology_;
  unsigned rack_;
  std::function<void()> wants_announce_;
  Engine* engine_ = nullptr;
  std::vector<Node> nodes_;
  std::map<unsigned, std::shared_ptr<Port>> trunks_;  // by rack
  std::vector<unsigned> domains_;  // nodes with one rack, clique and partition have one number
  std::map<std::pair<unsigned, unsigned>, bool> domain_routes_;
  std::set<NodeId> changed_;
  bool trunks_changed_ = false;
  SwitchCounters counters_;
};

}  // namespace uma::switchd
