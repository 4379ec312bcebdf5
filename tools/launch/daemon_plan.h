// Which daemons one host runs, and their command lines.
#pragma once

#include "tools/launch/folder.h"
#include "tools/launch/process.h"
#include "topology/topology.h"

namespace uma::tools {

struct DaemonSpec {
  std::string name;  // "manager", "switch-0" or "node-3".
  Words command;
};

// One host's place in a fabric. Node N and plane N run on host N modulo `hosts`, and the manager
// on host 0.
struct HostShare {
  unsigned host = 0;
  unsigned hosts = 1;
  std::string listen;          // This host's address; empty for loopback.
  std::string manager_listen;  // HOST:PORT; empty for a socket in the folder.
};

// A node and a plane for each host.
Topology topology_for_hosts(size_t hosts, unsigned gpus_per_node);

// Writes the topology into the folder, which must get the key before the daemons start. Other hosts
// than the first also need the manager's address in it.
std::vector<DaemonSpec> plan_daemons(const Topology& topology, const Folder& folder,
                                     const HostShare& share = {});

// A pool that joins a running fabric in that bay.
DaemonSpec plan_pool(const Folder& folder, unsigned bay, const NodeSpec& pool);
std::string node_name(unsigned node);

// "4 nodes, 8 GPUs, 1 plane, shm".
std::string summarize(const Topology& topology);

}  // namespace uma::tools
