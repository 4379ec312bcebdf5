// What `uma status --json` prints, and the reports of the daemons that make it up.
#pragma once

#include "net/messages/profile.h"
#include "protocol/link/link.h"

namespace uma {
UMA_FIELDS_OF(LinkCounters, packets_sent, packets_received, bytes_sent, bytes_received, frames_sent,
              frames_received, retransmits, crc_errors)
}  // namespace uma

namespace uma::messages {

struct ProtectionStatus {
  static ProtectionStatus of(const Link& link) {
    ProtectionStatus status{std::string(cipher_name(link.protection()))};
    if (!is_sealed(link.protection())) status.plain_because = why_plain(link.protection());
    return status;
  }

  std::string cipher;
  std::optional<std::string> plain_because;
  UMA_FIELDS(cipher, plain_because)
};

struct LinkStatus {
  unsigned plane = 0;
  bool up = false;
  std::string medium;
  std::optional<std::string> error;
  control::Inline<LinkCounters> counters;
  control::Inline<ProtectionStatus> protection;
  UMA_FIELDS(plane, up, medium, error, counters, protection)
};

struct DeviceStatus {
  PortId port;
  uint64_t capacity_bytes = 0;
  uint64_t used_bytes = 0;
  std::optional<uint64_t> quota_bytes;  // only a pool has these two
  std::optional<size_t> channels;
  UMA_FIELDS(port, capacity_bytes, used_bytes, quota_bytes, channels)
};

struct PortTraffic {
  PortId port;
  uint64_t operations = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  UMA_FIELDS(port, operations, bytes_sent, bytes_received)
};

struct ManagedAllocation {
  VirtualAddress base;
  uint64_t bytes = 0;
  uint64_t migrations = 0;
  uint64_t migrated_bytes = 0;
  uint64_t invalidations = 0;
  uint64_t remote_accesses = 0;
  uint64_t pins = 0;
  uint64_t poisoned_blocks = 0;
  UMA_FIELDS(base, bytes, migrations, migrated_bytes, invalidations, remote_accesses, pins,
             poisoned_blocks)
};

struct ManagedStatus : ManagedCounters {
  bool drained = false;
  std::vector<ManagedAllocation> allocations;
  UMA_MORE_FIELDS(ManagedCounters, drained, allocations)
};

struct NodeCounters {
  uint64_t packets_sent = 0;
  uint64_t bytes_sent = 0;
  uint64_t packets_received = 0;
  uint64_t bytes_received = 0;
  uint64_t replays_suppressed = 0;
  uint64_t programs = 0;
  uint64_t allocations = 0;
  uint64_t teams = 0;
  uint64_t traps = 0;
  std::vector<LinkStatus> links;
  std::vector<DeviceStatus> devices;
  std::optional<DeviceStatus> host_memory;
  std::optional<DeviceStatus> pool;
  std::vector<PortTraffic> ports;
  std::map<std::string, OperationCount> operations;
  ManagedStatus managed;
  UMA_FIELDS(packets_sent, bytes_sent, packets_received, bytes_received, replays_suppressed,
             programs, allocations, teams, traps, links, devices, host_memory, pool, ports,
             operations, managed)
};

// The manager adds these two up over the nodes.
struct NodeReport : NodeCounters {
  ProfileCounters profile;
  std::vector<AllocationUse> busiest;
  UMA_MORE_FIELDS(NodeCounters, profile, busiest)
};

struct GetNodeReport {
  static constexpr auto kMethod = "node.report";
  using Result = NodeReport;
};

struct SwitchPortStatus {
  NodeId node = 0;
  bool up = false;
  uint64_t packets_in = 0;
  uint64_t bytes_in = 0;
  uint64_t packets_out = 0;
  uint64_t bytes_out = 0;
  uint64_t queued_bytes = 0;
  control::Inline<LinkCounters> counters;
  UMA_FIELDS(node, up, packets_in, bytes_in, packets_out, bytes_out, queued_bytes, counters)
};

struct TrunkStatus {
  unsigned rack = 0;  // at the far end
  control::Inline<ProtectionStatus> protection;
  UMA_FIELDS(rack, protection)
};

struct SwitchReport {
  uint64_t packets_forwarded = 0;
  uint64_t bytes_forwarded = 0;
  uint64_t collective_packets = 0;
  uint64_t collective_bytes = 0;
  uint64_t packets_without_route = 0;
  uint64_t packets_refused = 0;
  std::vector<SwitchPortStatus> ports;
  std::vector<TrunkStatus> trunks;  // those that are up, to higher racks
  UMA_FIELDS(packets_forwarded, bytes_forwarded, collective_packets, collective_bytes,
             packets_without_route, packets_refused, ports, trunks)
};

struct GetSwitchReport {
  static constexpr auto kMethod = "switch.report";
  using Result = SwitchReport;
};

struct DaemonStatus {
  int pid = 0;
  std::string state;
  std::string host;
  Epoch epoch{};
  std::optional<std::string> reason;
  UMA_FIELDS(pid, state, host, epoch, reason)
};

struct NodeStatus : DaemonStatus {
  NodeId id = 0;
  unsigned gpus = 0;
  unsigned rack = 0;
  uint32_t clique = 0;
  uint32_t partition = 0;
  uint64_t programs = 0;  // a report replaces this
  control::Inline<NodeCounters> report;
  UMA_MORE_FIELDS(DaemonStatus, id, gpus, rack, clique, partition, programs, report)
};

struct SwitchStatus : DaemonStatus {
  unsigned plane = 0;
  unsigned rack = 0;
  uint64_t bytes_forwarded = 0;  // a report replaces these two
  std::vector<SwitchPortStatus> ports;
  control::Inline<SwitchReport> report;
  UMA_MORE_FIELDS(DaemonStatus, plane, rack, bytes_forwarded, ports, report)
};

struct ManagerStatus {
  int pid = 0;
  std::string state;
  std::string host;
  std::string cluster_uuid;
  std::string medium;
  uint64_t started_us = 0;
  UMA_FIELDS(pid, state, host, cluster_uuid, medium, started_us)
};

struct FabricProfile : ProfileCounters {
  unsigned gpus_per_group = 0;
  size_t inherited_nodes = 0;  // rises whenever the sums gain counts from before this manager
  UMA_MORE_FIELDS(ProfileCounters, gpus_per_group, inherited_nodes)
};

struct TopologyOutline {
  std::string name;
  std::vector<std::tuple<unsigned, unsigned>> trunks;
  UMA_FIELDS(name, trunks)
};

struct Status {
  ManagerStatus manager;
  std::vector<NodeStatus> nodes;
  std::vector<SwitchStatus> switches;
  FabricProfile profile;
  std::vector<AllocationUse> allocations;
  std::vector<FaultNote> faults;
  TopologyOutline topology;
  uint64_t time_us = 0;
  UMA_FIELDS(manager, nodes, switches, profile, allocations, faults, topology, time_us)
};

struct GetStatus {
  static constexpr auto kMethod = "status";
  using Result = Status;
};

}  // namespace uma::messages
