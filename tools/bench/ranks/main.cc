// One rank of `uma bench`. Rank 0 reports.
#include <fmt/core.h>

#include "base/failure.h"
#include "base/fd.h"
#include "tools/bench/ranks/bench.h"
#include "tools/bench/ranks/modes.h"

namespace uma::bench {
namespace {

// Hosts may know different things about the fabric, and all ranks must make the same calls.
void adopt_first_ranks_view(Plan& plan) {
  struct {
    char medium[16];
    bool one_host;
  } view{{}, plan.one_host};
  plan.medium.copy(view.medium, sizeof view.medium - 1);
  require(uma_broadcast(UMA_WORLD, &view, &view, sizeof view, 0));
  plan.medium = view.medium;
  plan.one_host = view.one_host;
}

void find_ranks(Bench& bench) {
  const int own = uma_device();
  std::vector<int> devices(bench.ranks);
  require(uma_allgather(UMA_WORLD, devices.data(), &own, sizeof own));
  std::map<int, size_t> sharers;
  for (int rank = 0; rank < bench.ranks; ++rank) {
    const uma_device_info info = describe_device(devices[rank]);
    if (std::ranges::count(bench.node_of, info.node) == 0) bench.leaders.push_back(rank);
    bench.node_of.push_back(info.node);
    bench.hbm_for_rank = std::min(bench.hbm_for_rank, info.capacity / ++sharers[devices[rank]]);
  }
}

void describe_fabric(Bench& bench) {
  const Plan& plan = bench.plan;
  bench.report.begin_table("fabric", fmt::format("figures are medians of {}", plan.rounds),
                           {{"medium", -7},
                            {"nodes", 5},
                            {"gpus", 5},
                            {"planes", 6},
                            {"ranks", 5},
                            {"line_GBps", 9, 3},
                            {"trap", -1}});
  const int gpus = uma_device_count();
  bench.report.add_row({plan.medium, uint64_t(describe_device(gpus - 1).node) + 1, uint64_t(gpus),
                        uint64_t{plan.planes}, uint64_t(bench.ranks),
                        plan.line_rate > 0 ? plan.line_rate / 1e9 : kMissing, uma_trap_backend()});
}

int run(Plan& plan) {
  raise_descriptor_limit();
  require(uma_init());
  require(uma_team_set_allreduce(UMA_WORLD, UMA_ALGORITHM_SWITCH));
  adopt_first_ranks_view(plan);
  Report report(plan, uma_rank() == 0);
  Bench bench{plan, report, uma_rank(), uma_size()};
  find_ranks(bench);
  describe_fabric(bench);
  const auto measure = [&](const std::string& name, const std::function<void(Bench&)>& benchmark) {
    if (plan.wants(name)) unless_unavailable(bench, name, [&] { benchmark(bench); });
  };
  if (bench.rank == 0) {
    measure("latency", measure_latency);
    measure("rate", measure_rate);
    measure("bandwidth", measure_bandwidth);
    measure("allocations", measure_allocations);
    measure("ports", measure_ports);
    if (std::ranges::any_of(kCudaNames, [&](std::string_view name) { return plan.wants(name); }))
      unless_unavailable(bench, "cuda", [&] { measure_cuda(bench); });
  }
  require(uma_barrier(UMA_WORLD));
  measure("contention", measure_contention);
  const uint64_t wrong = measure_collectives(bench);
  measure("pairs", measure_pairs);
  measure("nccl", measure_nccl);
  measure("torch", measure_torch);
  for (const unsigned mode : {UMA_CACHED, UMA_MANAGED}) {
    const std::string name = mode == UMA_CACHED ? "cached" : "managed";
    const std::string growth = name + "-growth";
    measure(name, [&](Bench&) { measure_passes(bench, name, mode); });
    measure(growth, [&](Bench&) { measure_growth(bench, growth, mode); });
  }
  report.finish();
  require(uma_barrier(UMA_WORLD));
  if (wrong != 0 && bench.rank == 0) {
    throw Failure(UMA_ERROR_SYSTEM, fmt::format("{} elements were wrong", wrong));
  }
  require(uma_finalize());
  return 0;
}

}  // namespace
}  // namespace uma::bench

int main(int argc, char** argv) {
  try {
    uma::bench::Plan plan;
    if (plan.read_arguments({argv + 1, argv + argc})) return uma::bench::run(plan);
    std::fputs("this program is a part of `uma bench`\n", stderr);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "uma bench: %s\n", error.what());
    return 1;
  }
}
