// The command lines and the main() of the three daemons.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "net/loop/loop.h"
#include "protocol/link/cluster_key.h"

namespace uma::control {

enum class Daemon { kManager, kSwitch, kNode };

struct DaemonOptions {
  ClusterKey key;
  std::string host_identity;
  unsigned number = 0;  // of the node or the switch
  std::string topology;
  std::string listen;
  std::string address_file;
  std::string manager;
  std::string manager_file;
  std::string dir;
  uint64_t pool_bytes = 0;  // of a node that joins in a bay
  uint64_t quota_bytes = 0;
  // What comes before /proc and /sys, for a node that watches its host's memory.
  std::optional<std::string> host_root;
};

// Calls `serve` with a loop that SIGTERM stops, again for as long as it returns true, and gives the
// exit status. A daemon starts over that way when it must forget everything.
int daemon_main(Daemon daemon, int argc, char** argv,
                const std::function<bool(Loop&, const DaemonOptions&)>& serve) noexcept;

}  // namespace uma::control
