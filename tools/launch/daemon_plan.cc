// The one place that knows the daemons' options.
#include "tools/launch/daemon_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failure.h"
#include "tools/launch/files.h"
#include "tools/launch/installation.h"

namespace uma::tools {
namespace {

Words member_command(const char* program, const char* option, size_t number, const Folder& folder) {
  return {installed_daemon(program),
          option,
          std::to_string(number),
          "--key-file",
          folder.key_file(),
          "--manager-file",
          folder.address_file(),
          "--dir",
          folder.path()};
}

}  // namespace

Topology topology_for_hosts(size_t hosts, unsigned gpus_per_node) {
  Topology topology;
  apply_setting(topology, "nodes", std::to_string(hosts), "the hosts");
  for (NodeSpec& node : topology.nodes) node.gpus = std::min(gpus_per_node, kMaxGpusPerNode);
  topology.planes = static_cast<unsigned>(std::min<size_t>(hosts, kMaxPlanes));
  topology.medium = hosts > 1 ? "tcp" : "shm";
  return topology;
}

std::vector<DaemonSpec> plan_daemons(const Topology& topology, const Folder& folder,
                                     const HostShare& share) {
  if (share.hosts > 1 && topology.medium == "shm") {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "shm cannot link several hosts; use --medium tcp, verbs or ucx");
  }
  if (share.hosts > topology.nodes.size()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("the topology has {} for {} hosts; each host needs one",
                              counted(topology.nodes.size(), "node"), share.hosts));
  }
  write_file(folder.topology_file(), to_text(topology));

  std::vector<DaemonSpec> daemons;
  if (share.host == 0) {
    const std::string listen =
        share.manager_listen.empty() ? "unix:" + folder.file("manager.sock") : share.manager_listen;
    daemons.push_back(
        {"manager",
         {installed_daemon("uma-fabricd"), "--topology", folder.topology_file(), "--key-file",
          folder.key_file(), "--listen", listen, "--address-file", folder.address_file()}});
  }
  const auto add = [&](const char* kind, const char* program, const char* option, size_t count,
                       bool listens) {
    for (size_t number = share.host; number < count; number += share.hosts) {
      Words command = member_command(program, option, number, folder);
      if (listens) command.insert(command.end(), {"--listen", share.listen});
      daemons.push_back({fmt::format("{}-{}", kind, number), std::move(command)});
    }
  };
  add("switch", "uma-switchd", "--plane", topology.switch_count(), !share.listen.empty());
  add("node", "uma-node", "--node", topology.nodes.size(), false);
  return daemons;
}

DaemonSpec plan_pool(const Folder& folder, unsigned bay, const NodeSpec& pool) {
  Words command = member_command("uma-node", "--node", bay, folder);
  command.insert(command.end(), {"--pool", std::to_string(pool.pool_bytes), "--quota",
                                 std::to_string(pool.quota_bytes)});
  return {node_name(bay), std::move(command)};
}

std::string node_name(unsigned node) { return fmt::format("node-{}", node); }

std::string summarize(const Topology& topology) {
  const size_t pools = std::ranges::count_if(topology.nodes, &NodeSpec::is_pool);
  return fmt::format("{}, {}, {}{}, {}", counted(topology.nodes.size() - pools, "node"),
                     counted(topology.gpu_count(), "GPU"),
                     pools == 0 ? "" : counted(pools, "pool") + ", ",
                     counted(topology.planes, "plane"), topology.medium);
}

}  // namespace uma::tools
