// Each option stands for one key of the topology file, and is checked as that key is.
#include "tools/options/fabric_options.h"

#include "base/failure.h"

namespace uma::tools {
namespace {

struct Key {
  const char* option;
  const char* value;
  const char* path;
  const char* help;
};

constexpr Key kKeys[] = {
    {"--nodes", "N", "nodes", "Nodes (2)"},
    {"--gpus-per-node", "G", "gpus_per_node", "GPUs in each node (1)"},
    {"--gpu", "MODEL", "gpu", "What CUDA programs find: h100 or gb200"},
    {"--hbm", "SIZE", "hbm", "Memory of each GPU (80GB)"},
    {"--host-memory", "SIZE", "host_memory", "Host memory of each node on the fabric (64GB)"},
    {"--pool", "SIZE", "pools", "A memory pool of this size; repeat it for more"},
    {"--spill", "SIZE", "spill.size", "Disk for each node's evicted managed memory (none)"},
    {"--spill-folder", "DIR", "spill.folder", "Where that is (TMPDIR, or /var/tmp)"},
    {"--planes", "P", "planes", "Switches, each linked to every node (1)"},
    {"--medium", "MEDIUM", "medium", "What links run on: shm, tcp, verbs or ucx"},
    {"--rdma-device", "NAME", "verbs.device", "RDMA device, such as mlx5_0"},
    {"--rdma-port", "N", "verbs.port", "Port of the RDMA device"},
    {"--gid-index", "N", "verbs.gid_index", "GID of the RDMA port"},
    {"--peer-timeout", "S", "peer_timeout", "Silence after which a node counts as lost (5)"},
    {"--drop", "SHARE", "faults.drop", "Lose this share of frames, such as 0.05 or 5%"},
    {"--corrupt", "SHARE", "faults.corrupt", "Damage this share of frames"},
    {"--fault-seed", "N", "faults.seed", "Seed for --drop and --corrupt (1)"},
    {"--profile", "NAME", "profile", "Speeds to model: gh200, gb200 or ualink"},
    {"--dilate", "K", "dilate", "Pace the fabric at K times the profile's times"},
};

}  // namespace

void FabricOptions::declare(Command command) {
  command = command.section("Fabric");
  command.text("--topology", "FILE|PRESET", source_,
               "A topology file, or dgx-h100, nvl72, sd200 or ualink-1024");
  for (const Key& key : kKeys) {
    const auto set = [this, &key](const std::string& text) {
      settings_.push_back({key.option, key.path, text});
    };
    command.option(key.option, key.value, set, key.help);
  }
  command.flag("--isolate-gpus", isolate_gpus_, "Reach a node's other GPUs through the switch too");
  command.flag("--trusted-network", trusted_network_, "Do not encrypt data links between hosts");
  command.option(
      "--window", "SIZE[@BASE]", [this](const std::string& text) { set_window(text); },
      "Addresses that each program reserves (chosen to suit the job)");
  command.option(
      "--set", "KEY=VALUE", [this](const std::string& text) { set_any(text); },
      "Any other topology key, such as multicast_groups=4");
}

void FabricOptions::set_window(const std::string& text) {
  const size_t at = text.find('@');
  // The window shrinks before it moves, so that only the final pair has to fit.
  if (at != std::string::npos) settings_.push_back({"--window", "window.size", "64 MiB"});
  if (at != std::string::npos)
    settings_.push_back({"--window", "window.base", text.substr(at + 1)});
  settings_.push_back({"--window", "window.size", text.substr(0, at)});
}

void FabricOptions::set_any(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--set takes KEY=VALUE, such as teams=64");
  }
  if (text[equals + 1] == '[' || text[equals + 1] == '{') {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "--set takes one value; put lists and objects in a file, and use --topology");
  }
  settings_.push_back({"--set", text.substr(0, equals), text.substr(equals + 1)});
}

Topology FabricOptions::topology(const Topology& defaults) const {
  Topology result = source_.empty() ? defaults : load_topology(source_);
  if (result.medium == "shm") result.medium = defaults.medium;
  for (const Setting& setting : settings_) {
    apply_setting(result, setting.path, setting.value, setting.option);
  }
  result.isolate_gpus |= isolate_gpus_;
  result.trusted_network |= trusted_network_;
  return result;
}

}  // namespace uma::tools
