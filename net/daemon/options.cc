#include "net/daemon/options.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>

#include "base/fd.h"
#include "base/host.h"
#include "base/log/log.h"
#include "net/link/key_file.h"
#include "topology/topology.h"

namespace uma::control {
namespace {

void add_member_options(CLI::App& app, DaemonOptions& options) {
  auto* manager = app.add_option_group("manager", "Where the manager is");
  manager->add_option("--manager", options.manager, "HOST:PORT or unix:PATH");
  manager->add_option("--manager-file", options.manager_file, "A file with the address");
  manager->require_option(1);
}

// The sizes are checked as a topology's are.
void add_pool_options(CLI::App& app, DaemonOptions& options) {
  const auto pool_with = [](const char* option, const char* key, const std::string& size) {
    Topology topology = parse_topology(R"({"pools": "1 MiB"})");
    apply_setting(topology, key, size, option);
    return topology.nodes.back();
  };
  auto* pool = app.add_option_function<std::string>(
      "--pool",
      [&options, pool_with](const std::string& size) {
        options.pool_bytes = pool_with("--pool", "pools", size).pool_bytes;
      },
      "Be a pool of this size, in a bay");
  app.add_option_function<std::string>(
         "--quota",
         [&options, pool_with](const std::string& size) {
           options.quota_bytes = pool_with("--quota", "pool_quota", size).quota_bytes;
         },
         "The most of it that one channel may hold")
      ->needs(pool);
}

void add_options(Daemon daemon, CLI::App& app, DaemonOptions& options) {
  switch (daemon) {
    case Daemon::kManager:
      app.description("The manager of a UMA fabric");
      app.add_option("--topology", options.topology, "A file or a preset")->required();
      app.add_option("--listen", options.listen, "HOST:PORT (0: any port) or unix:PATH")
          ->required();
      app.add_option("--address-file", options.address_file, "Where to write the address");
      break;
    case Daemon::kSwitch:
      app.description("One switch plane of a UMA fabric");
      app.add_option("--plane", options.number, "rack x planes + plane")->required();
      app.add_option("--listen", options.listen, "This host's address (default: loopback)");
      app.add_option("--dir", options.dir, "The folder for its shm socket");
      add_member_options(app, options);
      break;
    case Daemon::kNode:
      app.description("One node of a UMA fabric");
      app.add_option("--node", options.number, "Its place in the topology")
          ->required()
          ->check(CLI::Range(0U, kMaxNodes - 1));
      app.add_option("--dir", options.dir, "The folder in which programs find it")->required();
      add_pool_options(app, options);
      add_member_options(app, options);
      break;
  }
}

std::string log_name(Daemon daemon, unsigned number) {
  if (daemon == Daemon::kManager) return "uma-fabricd";
  return (daemon == Daemon::kNode ? "uma-node " : "uma-switchd ") + std::to_string(number);
}

}  // namespace

int daemon_main(Daemon daemon, int argc, char** argv,
                const std::function<bool(Loop&, const DaemonOptions&)>& serve) noexcept {
  try {
    DaemonOptions options;
    std::string key_file;
    CLI::App app;
    app.set_version_flag("--version", UMA_VERSION);
    app.add_option("--key-file", key_file, "The cluster key")->required();
    add_options(daemon, app, options);
    CLI11_PARSE(app, argc, argv);

    log::start(log_name(daemon, options.number));
    options.key = load_key(key_file);
    options.host_identity = host_identity();
    const char* host_root = std::getenv("UMA_HOST_ROOT");
    options.host_root = host_root != nullptr ? host_root : "";
    raise_descriptor_limit();
    std::signal(SIGPIPE, SIG_IGN);
    Loop loop;
    loop.stop_on_signals();
    while (serve(loop, options)) {
    }
    return 0;
  } catch (const std::exception& error) {
    log::error("{}", error.what());
    return 1;
  }
}

}  // namespace uma::control
