// uma up: starts a fabric, or this host's part of one, that stands until `uma down`.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "net/link/key_file.h"
#include "tools/cluster/host_list.h"
#include "tools/cluster/network.h"
#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/manager.h"
#include "tools/launch/standing_fabric.h"
#include "tools/options/check_options.h"
#include "tools/options/fabric_options.h"
#include "tools/options/manager_options.h"
#include "tools/options/watch_options.h"
#include "tools/pool.h"
#include "tools/standing_watcher.h"

namespace uma::tools {
namespace {

// Other hosts may be started much later, so a host of many waits only this long for them.
constexpr Duration kOtherHostsLimit = 2s;

struct UpArguments {
  FabricOptions fabric;
  WatchOptions watch;
  CheckOptions check;
  std::string dir;
  bool repair = false;
  std::string hosts_file;
  std::string key_file;
  std::string interface;
  unsigned port = 27400;
};

struct Plan {
  Topology topology;
  HostShare share;
  ClusterKey key;
  std::string manager;  // Its address, on hosts that do not run it.
};

// Only the first host makes the key, so that hosts that start together cannot each make their own.
ClusterKey shared_key(const UpArguments& options, const Words& hosts, unsigned own) {
  const std::string file = options.key_file.empty()
                               ? variable_or("HOME", ".") + "/.config/uma/cluster.key"
                               : options.key_file;
  if (access(file.c_str(), F_OK) == 0) return load_key(file);
  if (own > 0) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("there is no key in {}; run `uma up` on {} first, and copy that file "
                              "here unless the hosts share it",
                              file, hosts[0]));
  }
  std::filesystem::create_directories(std::filesystem::absolute(file).parent_path());
  const ClusterKey key = ClusterKey::generate(system_random());
  save_key(key, file);
  fmt::print("Made the cluster key {}, which every host needs\n", file);
  return key;
}

Plan plan_for_one_host(const UpArguments& options) {
  return {options.fabric.topology(),
          {},
          options.key_file.empty() ? ClusterKey::generate(system_random())
                                   : load_key(options.key_file)};
}

Plan plan_for_many_hosts(const UpArguments& options) {
  const Words hosts = load_host_list(options.hosts_file);
  const unsigned own = find_own_host(hosts);
  const std::string listen = listen_address(hosts, own, options.interface);
  const auto port = static_cast<uint16_t>(options.port);
  return {options.fabric.topology(topology_for_hosts(hosts.size(), 1)),
          {own, static_cast<unsigned>(hosts.size()),
           options.interface.empty() ? listen : address_on(options.interface),
           media::Address{listen, port}.to_string()},
          shared_key(options, hosts, own),
          own == 0 ? "" : media::Address{hosts[0], port}.to_string()};
}

// Returns what is still missing, which only a fabric on many hosts may be left with.
std::string wait_for(const StandingFabric& fabric, const Folder& folder, bool many_hosts) {
  Loop loop;
  try {
    Manager(folder).wait_until_ready(loop, many_hosts ? kOtherHostsLimit : kStartLimit,
                                     [&] { fabric.check_alive(); });
  } catch (const Failure& failure) {
    if (!many_hosts || failure.status() != UMA_ERROR_TIMEOUT) throw;
    return failure.what();
  }
  return {};
}

int repair(const UpArguments& options) {
  if (options.fabric.any_given() || options.watch.any_output()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--repair keeps the fabric's options");
  }
  const Folder folder = Folder::standing(options.dir);
  // Refuses a folder with no fabric, before anything is made there.
  const Manager manager(folder);
  StandingFabric fabric(folder);
  const Words restarted = fabric.restart_dead();
  const std::string missing =
      wait_for(fabric, folder, !read_address(folder.address_file()).is_unix());
  if (missing.empty()) wait_for_pools(manager, fabric, restarted);
  for (const std::string& name : restarted) fmt::print("Restarted {}\n", name);
  if (restarted.empty()) fmt::print("Every daemon of this host is running\n");
  if (!missing.empty()) say(missing);
  return 0;
}

int up(const UpArguments& options) {
  options.watch.check();
  const Plan plan =
      options.hosts_file.empty() ? plan_for_one_host(options) : plan_for_many_hosts(options);
  const Folder folder = Folder::standing(options.dir);
  StandingFabric fabric(folder);
  if (fabric.count_alive() > 0 || folder.has_live_node()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("a fabric already runs in {}; end it with `uma down`, or name "
                              "another folder in UMA_DIR",
                              folder.path()));
  }
  fabric.claim();
  std::string missing;
  try {
    save_key(plan.key, folder.key_file());
    if (!plan.manager.empty()) write_file(folder.address_file(), plan.manager + "\n");
    fabric.start(plan_daemons(plan.topology, folder, plan.share));
    missing = wait_for(fabric, folder, plan.share.hosts > 1);
    start_watcher(fabric, folder, options.watch);
  } catch (const std::exception&) {
    fabric.stop();
    throw;
  }
  if (missing.empty()) {
    fmt::print("The fabric is up in {}: {}\n", folder.path(), summarize(plan.topology));
    if (!options.dir.empty()) fmt::print("Programs find it with UMA_DIR={}\n", folder.path());
  } else {
    fmt::print("Host {} of {} has started in {}; {}\n`uma status --wait 60` waits for the rest\n",
               plan.share.host, plan.share.hosts, folder.path(), missing);
  }
  return 0;
}

}  // namespace

void declare_up(Command uma) {
  Command command = uma.subcommand("up", "Start a standing fabric, or this host's part of one");
  auto& options = command.make<UpArguments>();
  declare_dir(command, options.dir);
  command.flag("--repair", options.repair, "Restart the daemons that have died");
  Command cluster = command.section("Many hosts");
  cluster.text("--hosts", "FILE", options.hosts_file, "A nodes_config.cfg or an MPI hostfile");
  cluster.text("--key-file", "FILE", options.key_file, "The key (~/.config/uma/cluster.key)");
  cluster.count("--port", "PORT", options.port, 1, 65535, "The manager's port (27400)");
  cluster.text("--interface", "NAME|SUBNET", options.interface,
               "The network for links (the listed one)");
  options.fabric.declare(command);
  declare_outputs(command, options.watch, false);
  options.check.declare(command, "");
  command.action([&options] {
    options.check.refuse_without_job();
    return options.repair ? repair(options) : up(options);
  });
}

}  // namespace uma::tools
