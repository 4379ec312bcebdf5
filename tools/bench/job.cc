// Ranks get the plan as their arguments.
#include "tools/bench/job.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/interfaces.h"
#include "tools/cluster/network.h"
#include "tools/launch/files.h"
#include "tools/launch/installation.h"
#include "tools/launch/manager.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using bench::kCollectiveNames;
using bench::Plan;

// What the driver reports for the interface with this address, in bytes a second, or 0.
double speed_at(const std::string& address) {
  std::string megabits;
  for (const Interface& interface : list_interfaces()) {
    if (interface.address != address) continue;
    megabits = read_file(fmt::format("/sys/class/net/{}/speed", interface.name)).value_or("");
  }
  return parse_number(megabits.substr(0, megabits.find('\n'))).value_or(0) * 1e6 / 8;
}

Words ranks_command(Plan& plan) {
  Words command = plan.to_arguments();
  command.insert(command.begin(), installed_program(UMA_BENCH_HELPERS "/bench-ranks"));
  return command;
}

// Open MPI can be measured only in ranks that its own launcher started.
bool use_mpirun(const Plan& plan) {
  const auto wanted = [&](std::string_view name) { return plan.wants(name); };
  const std::string ranks = installed_program(UMA_BENCH_HELPERS "/bench-ranks");
  const std::string plugin = ranks.substr(0, ranks.rfind('/')) + "/bench-mpi.so";
  return plan.peers && std::ranges::any_of(kCollectiveNames, wanted) &&
         access(plugin.c_str(), R_OK) == 0 && find_program("mpirun") && find_program("ompi_info");
}

}  // namespace

void describe(Plan& plan, const Topology& topology) {
  plan.medium = topology.medium;
  plan.planes = topology.planes;
  if (topology.dilate == 0) return;
  const TierSpec& peer = topology.profile[Tier::kPeerHbm];
  plan.paced_seconds = peer.latency_ns * 1e-9 * topology.dilate;
  plan.paced_rate = peer.bytes_per_second / topology.dilate;
}

unsigned describe_standing(Plan& plan, const Folder& folder, const std::string& interface) {
  if (access(folder.address_file().c_str(), R_OK) == 0) {
    const media::Address manager = read_address(folder.address_file());
    plan.one_host = manager.is_unix() || is_loopback(manager.host);
  }
  if (!plan.one_host && folder.has_live_node()) {
    plan.address = address_on(interface);
    if (plan.line_rate == 0) plan.line_rate = speed_at(plan.address);
  }
  if (access(folder.topology_file().c_str(), R_OK) != 0) return 2;
  const Topology topology = load_topology(folder.topology_file());
  describe(plan, topology);
  return plan.one_host ? topology.gpu_count() : topology.nodes[0].gpus;
}

void become_rank(Plan& plan) {
  Words command = ranks_command(plan);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  execv(arguments[0], arguments.data());
  throw_errno("cannot run " + command[0]);
}

Job make_job(Job job, Plan& plan, unsigned gpus) {
  const auto needs_one_rank = [](const std::string& name) {
    return std::ranges::count(bench::kOneRankNames, name) +
               std::ranges::count(bench::kCudaNames, name) !=
           0;
  };
  const Words names = bench::split_list(plan.benchmarks);
  if (job.ranks == 0) job.ranks = std::ranges::all_of(names, needs_one_rank) ? 1 : gpus;
  job.command = ranks_command(plan);
  job.preload = false;
  job.name_failures = false;
  if (!use_mpirun(plan)) return job;
  const std::string ranks = std::to_string(std::exchange(job.ranks, 0));
  job.command.insert(job.command.begin(),
                     {"mpirun", "-q", "--host", "localhost:" + ranks, "-n", ranks});
  return job;
}

}  // namespace uma::tools
