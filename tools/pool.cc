// uma pool: adds memory pools to a standing fabric, lists them and removes them.
#include "tools/pool.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "net/messages/membership.h"
#include "net/messages/memory.h"
#include "tools/commands.h"
#include "tools/drain.h"
#include "tools/launch/files.h"
#include "tools/launch/manager.h"
#include "tools/launch/standing_fabric.h"
#include "tools/options/manager_options.h"
#include "tools/table.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

constexpr Duration kJoinLimit = 30s;
constexpr Duration kPoolPollInterval = 20ms;
constexpr unsigned kNoNode = kMaxNodes;

struct PoolArguments {
  std::string dir;
  std::string size;
  std::string quota = "0";
  unsigned node = kNoNode;
  bool force = false;
};

// The sizes are checked as a topology's are.
NodeSpec pool_of(const PoolArguments& options) {
  if (options.size.empty()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "give the pool's size, as in `uma pool add 64GB`");
  }
  Topology topology;
  apply_setting(topology, "pools", options.size, "SIZE");
  apply_setting(topology, "pool_quota", options.quota, "--quota");
  return topology.nodes.back();
}

// A new manager does not know of a pool that has been stopped since before it started.
unsigned take_bay(const Manager& manager, const StandingFabric& fabric, unsigned beside) {
  for (const TimePoint deadline = Clock::now() + kCallLimit;;) {
    try {
      const unsigned bay = manager.call(messages::OfferBay{beside});
      const std::optional<ProcessId> earlier = fabric.find(node_name(bay));
      if (!earlier || !earlier->alive()) return bay;
    } catch (const Failure& failure) {
      if (failure.status() != UMA_ERROR_NOT_READY || Clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(kPoolPollInterval);
  }
}

// Null if the fabric does not have it.
Json entry_of(const Manager& manager, unsigned node) {
  const Json status = manager.status();
  for (const Json& entry : status.at("nodes")) {
    if (entry.at("id") == node) return entry;
  }
  return {};
}

void wait_for_join(const Manager& manager, const StandingFabric& fabric, unsigned node) {
  for (const TimePoint deadline = Clock::now() + kJoinLimit; Clock::now() < deadline;) {
    const Json entry = entry_of(manager, node);
    if (entry.contains("pool") && entry.at("state") == "up") return;
    fabric.check_alive(node_name(node));
    std::this_thread::sleep_for(kPoolPollInterval);
  }
  throw Failure(UMA_ERROR_TIMEOUT, "the pool has not reached a switch; see `uma status`");
}

int add(const PoolArguments& options) {
  const NodeSpec pool = pool_of(options);
  const Folder folder = Folder::standing(options.dir);
  const Manager manager(folder);
  StandingFabric fabric(folder);
  if (fabric.count_alive() == 0) {
    throw Failure(UMA_ERROR_NO_FABRIC,
                  fmt::format("`uma up` did not start the fabric in {}; give it --pool when it "
                              "starts, or run uma-node --pool by hand",
                              folder.path()));
  }
  const unsigned node = take_bay(manager, fabric, options.node == kNoNode ? 0 : options.node);
  const DaemonSpec daemon = plan_pool(folder, node, pool);
  fabric.remove(daemon.name);
  fabric.start({daemon});
  try {
    wait_for_join(manager, fabric, node);
  } catch (const Failure&) {
    fabric.remove(daemon.name);
    throw;
  }
  fmt::print("Pool {} is up with {}; programs name it UMA_POOL_DEVICE({})\n", node,
             format_size(pool.pool_bytes), node);
  return 0;
}

int remove(const PoolArguments& options) {
  const unsigned node = options.node;
  if (node == kNoNode) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "give the pool's number; `uma pool list` has them");
  }
  const Folder folder = Folder::standing(options.dir);
  const Manager manager(folder);
  StandingFabric fabric(folder);
  if (!fabric.find(node_name(node)) || node < load_topology(folder.topology_file()).nodes.size()) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                  fmt::format("node {} is not a pool that `uma pool add` started here", node));
  }
  const Json entry = entry_of(manager, node);
  if (!options.force && entry.is_object() && entry.at("state") != "lost") {
    if (!entry.contains("pool")) {
      throw Failure(UMA_ERROR_TIMEOUT,
                    fmt::format("pool {} does not say what it holds; --force loses that", node));
    }
    const messages::RelayOf close(static_cast<NodeId>(node), messages::ClosePool{});
    if (const uint64_t used = manager.call(close); used != 0) {
      throw Failure(
          UMA_ERROR_NOT_READY,
          fmt::format("pool {} still holds {}; free or drain that, or lose it with --force", node,
                      format_size(used)));
    }
  }
  fabric.remove(node_name(node));
  manager.call(messages::VacateBay{static_cast<NodeId>(node)});
  fmt::print("Removed pool {}\n", node);
  return 0;
}

int list(const ManagerOptions& options) {
  if (!print_pools(options.find().status())) fmt::print("The fabric has no pool\n");
  return 0;
}

}  // namespace

void wait_for_pools(const Manager& manager, const StandingFabric& fabric,
                    const std::vector<std::string>& daemons) {
  for (unsigned node = 0; node < kMaxNodes; ++node) {
    if (std::ranges::count(daemons, node_name(node)) == 0) continue;
    const Json entry = entry_of(manager, node);
    if (entry.is_null() || entry.at("gpus") == 0) wait_for_join(manager, fabric, node);
  }
}

bool print_pools(const Json& status) {
  Json rows = Json::array();
  for (const Json& node : status.at("nodes")) {
    if (node.at("gpus") != 0) continue;
    Json row = node.value("pool", Json::object());
    if (row.value("quota_bytes", uint64_t{0}) == 0) row.erase("quota_bytes");
    for (const char* size : {"capacity_bytes", "used_bytes", "quota_bytes"}) {
      if (row.contains(size)) row[size] = format_size(row[size]);
    }
    row.update({{"id", node.at("id")}, {"state", node.at("state")}});
    rows.push_back(std::move(row));
  }
  if (rows.empty()) return false;
  print_table(rows, {{"POOL", "id"},
                     {"STATE", "state"},
                     {"SIZE", "capacity_bytes"},
                     {"USED", "used_bytes"},
                     {"QUOTA", "quota_bytes"},
                     {"CHANNELS", "channels"}});
  return true;
}

void declare_pool(Command uma) {
  Command pool = uma.subcommand("pool", "Add, list, drain or remove memory pools");
  pool.action([] { return list({}); });
  auto& options = pool.make<PoolArguments>();

  Command command = pool.subcommand("add", "Start a pool on this host, in a standing fabric");
  command.text("SIZE", "", options.size, "Its memory, such as 64GB");
  command.text("--quota", "SIZE", options.quota, "The most that one channel may hold (all)");
  command.count("--beside", "NODE", options.node, 0, kMaxNodes - 1,
                "Join this node's rack, clique and partition (0)");
  declare_dir(command, options.dir);
  command.action([&options] { return add(options); });

  command = pool.subcommand("list", "Show the pools, and how full they are");
  auto& manager = command.make<ManagerOptions>();
  manager.declare(command);
  command.action([&manager] { return list(manager); });

  command = pool.subcommand("remove", "End an empty pool that was added");
  command.count("POOL", "", options.node, 0, kMaxNodes - 1, "Its number");
  command.flag("--force", options.force, "Even if it holds data, which is lost");
  declare_dir(command, options.dir);
  command.action([&options] { return remove(options); });

  declare_drain(pool);
}

}  // namespace uma::tools
