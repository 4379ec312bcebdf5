// The machines and link speeds that have names. docs/topology.md gives each figure's source.
#include "base/failure.h"
#include "topology/topology.h"

namespace uma {
namespace {

constexpr TierSpec tier(double latency_ns, double gigabytes_per_second) {
  return {latency_ns, gigabytes_per_second * 1e9};
}

// A pool is memory behind the switch and outside any GPU, like a remote host's.
LinkProfile profile(TierSpec own_hbm, TierSpec host, TierSpec peer_hbm, TierSpec remote_host) {
  return {{own_hbm, host, peer_hbm, remote_host, remote_host}};
}

Topology machine(std::string_view name, size_t nodes, unsigned gpus, uint64_t hbm_gib,
                 unsigned planes, std::string_view speeds) {
  Topology topology;
  topology.name = name;
  topology.nodes.assign(nodes, {.gpus = gpus, .hbm_bytes = hbm_gib * kGiB});
  topology.planes = planes;
  topology.profile = named_profile(speeds);
  if (speeds == "gb200") topology.gpu = {GpuSpec::kGb200, true};
  return topology;
}

}  // namespace

LinkProfile named_profile(std::string_view name) {
  if (name == "gb200") {
    return profile(tier(350, 7700), tier(850, 450), tier(1050, 900), tier(1250, 450));
  }
  if (name == "ualink") {
    return profile(tier(350, 3900), tier(850, 500), tier(1000, 100), tier(1200, 100));
  }
  UMA_ASSERT(name == "gh200");
  return profile(tier(350, 3900), tier(850, 500), tier(1050, 500), tier(1250, 500));
}

std::optional<Topology> find_preset(std::string_view name) {
  if (name == "dgx-h100") return machine(name, 1, 8, 80, 1, "gh200");
  if (name == "nvl72") return machine(name, 18, 4, 192, 9, "gb200");
  if (name == "sd200") return machine(name, 16, 8, 64, 1, "gh200");
  if (name == "ualink-1024") return machine(name, 256, 4, 64, 1, "ualink");
  return std::nullopt;
}

}  // namespace uma
