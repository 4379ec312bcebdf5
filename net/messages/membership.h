// How daemons join the fabric, and what the manager tells them of each other.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "net/control/serializer.h"
#include "protocol/fabric/address.h"

namespace uma::messages {

enum class Role { kManager, kNode, kSwitch };
constexpr auto names_of(Role /*any*/) { return std::array{"manager", "node", "switch"}; }

struct NodeEpoch {
  NodeId node = 0;
  Epoch epoch{};
  UMA_FIELDS(node, epoch)
};

struct AddressRange {
  VirtualAddress base;
  uint64_t bytes = 0;
  UMA_FIELDS(base, bytes)

  VirtualAddress end() const { return base + bytes; }
  auto operator<=>(const AddressRange&) const = default;
};

// What a new manager needs in order to go on handing out addresses where the last one stopped.
struct HeldAddresses {
  uint64_t horizon = 0;
  std::vector<AddressRange> leases;
  std::vector<AddressRange> holds;
  UMA_FIELDS(horizon, leases, holds)
};

struct Admission {
  std::string topology;  // empty if the daemon has it
  UMA_FIELDS(topology)
};

// The manager stores nothing, so a node brings all that it knows.
struct Join {
  static constexpr auto kMethod = "join";
  using Result = Admission;

  Role role{};
  unsigned number = 0;
  Epoch epoch{};
  int pid = 0;
  std::string host;
  std::optional<std::string> topology;  // if it has been a member with this epoch
  bool in_bay = false;
  std::vector<NodeId> bays;  // that have a pool
  std::vector<NodeEpoch> lost;
  std::optional<HeldAddresses> addresses;
  UMA_FIELDS(role, number, epoch, pid, host, topology, in_bay, bays, lost, addresses)
};

// From a node that has been told of a member whom it had given up for good.
struct AlreadyLost {
  static constexpr auto kMethod = "already_lost";

  NodeId node = 0;
  Epoch epoch = Epoch::kNone;
  UMA_FIELDS(node, epoch)
};

struct Leave {
  static constexpr auto kMethod = "leave";
};

// A call for the manager to pass on to a node.
struct Relay {
  static constexpr auto kMethod = "relay";
  using Result = control::Document;

  NodeId node = 0;
  std::string method;
  control::Document params;
  UMA_FIELDS(node, method, params)
};

// The same with the result of the call inside.
template <class M>
struct RelayOf : Relay {
  using Result = typename M::Result;

  RelayOf(NodeId to, const M& message) : Relay{to, M::kMethod, control::Document::of(message)} {}
};

struct MemberNews {
  NodeId node = 0;
  Epoch epoch{};
  std::string lost;  // why, or empty if it is a member
  UMA_FIELDS(node, epoch, lost)
};

// To nodes and switches.
struct Members {
  static constexpr auto kMethod = "members";

  std::vector<MemberNews> nodes;
  UMA_FIELDS(nodes)
};

// From a switch: where nodes find it.
struct SwitchAddress {
  static constexpr auto kMethod = "listening";

  std::string host_identity;
  std::string socket;   // for shared memory
  std::string address;  // on the network
  bool spans_hosts = false;
  UMA_FIELDS(host_identity, socket, address, spans_hosts)
};

struct SwitchNews {
  unsigned number = 0;
  SwitchAddress at;
  UMA_FIELDS(number, at)
};

// To nodes and switches.
struct Switches {
  static constexpr auto kMethod = "switches";

  std::vector<SwitchNews> switches;
  UMA_FIELDS(switches)
};

// From a node.
struct PlanesUp {
  static constexpr auto kMethod = "planes_up";

  size_t count = 0;
  UMA_FIELDS(count)
};

// Answered once the nodes are linked to all their planes.
struct WaitReady {
  static constexpr auto kMethod = "wait_ready";
  using Result = control::Done;

  std::optional<std::vector<NodeId>> nodes;  // all that the topology names, if empty
  UMA_FIELDS(nodes)
};

}  // namespace uma::messages
