// A whole fabric of the real daemons in one thread, which a seed determines.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "protocol/semantic/transport.h"
#include "switchd/core/switch.h"
#include "tests/fabric/simulation/network.h"
#include "tests/fabric/simulation/program.h"
#include "topology/topology.h"

namespace uma::sim {

// Nodes of one GPU each, on one rack.
Topology fabric_of(size_t nodes, unsigned planes);

// The hosts are the nodes', then the switches', then the manager's. The bounds of a daemon's queues
// are asserted whenever it has run.
class Simulation {
 public:
  // Returns once the fabric is ready(). `damage` is as for a Network.
  Simulation(Topology topology, uint64_t seed, double damage = 0);
  ~Simulation();

  const Topology& topology() const { return topology_; }
  Network& network() { return network_; }
  NodeId node_count() const { return static_cast<NodeId>(topology_.nodes.size()); }
  Host switch_host(Plane plane) const { return node_count() + plane; }
  Host manager_host() const { return switch_host(topology_.planes); }

  bool running(Host host) const { return processes_[host] != nullptr; }
  bool frozen(Host host) const;
  // The programs of a node end with it.
  void kill(Host host);
  // A new incarnation, in the place of any that runs.
  void start(Host host);
  void set_frozen(Host host, bool frozen);
  // Starts the dead, thaws the frozen and ends every partition.
  void heal();

  // Empty unless the node runs and has been linked to a switch.
  std::weak_ptr<FakeProgram> attach(NodeId node);
  void exit(const std::weak_ptr<FakeProgram>& program);
  // Every program has all its answers.
  bool programs_idle() const;

  // kNone unless the node runs.
  Epoch epoch_of(NodeId node) const;
  // As `observer` has last heard. kNone if it has not.
  Epoch known_epoch(NodeId observer, NodeId node) const;
  // Whether the allocation's home still has it.
  bool is_allocated(const program::Extent& extent) const;
  uint64_t used_bytes(NodeId node) const;
  // These two need a daemon that has joined. What the caller sends leaves at the next step.
  Transport& transport(NodeId node);
  const switchd::Switch& plane(Plane number) const;

  // Every daemon has joined, and every node reaches every other's present epoch on every plane.
  bool ready() const;
  // Of the daemons that the manager told to.
  unsigned start_overs() const { return start_overs_; }

  // A manager that may have given a running node's addresses away has ended before that node came
  // to it. Managers store nothing, so the next cannot always know.
  bool manager_forgot_a_node() const { return manager_forgot_a_node_; }

  // Called when a request reaches memory, in a node of that epoch.
  std::function<void(Epoch, FabricAddress, GrantKey)> on_access;

  // False if `limit` of simulated time passes first.
  bool run_until(const std::function<bool()>& done, Duration limit = 60s);
  void run_for(Duration time);

 private:
  struct Process;

  TimePoint next_turn(Host host) const;
  void turn(Host host);
  void run_programs_node(NodeId node);
  void check_bounds(Host host);
  bool manager_ignores_a_node() const;

  Topology topology_;
  Network network_;
  std::vector<std::unique_ptr<Process>> processes_;
  unsigned start_overs_ = 0;
  bool manager_forgot_a_node_ = false;
};

}  // namespace uma::sim
