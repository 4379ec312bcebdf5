// uma bench: turns its options into a plan, finds or starts a fabric, and runs the ranks on it.
#include <fmt/core.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/launcher.h"
#include "tools/bench/job.h"
#include "tools/commands.h"
#include "tools/launch/job.h"
#include "tools/options/fabric_options.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using bench::kCollectiveNames;
using bench::kCudaNames;
using bench::kOneRankNames;

constexpr size_t kMaxSizeBytes = kGiB;

struct BenchArguments {
  FabricOptions fabric;
  Job job;
  bench::Plan plan;
  Duration sample_time = 100ms;
  std::string interface;
  bool attach = false;
  bool no_peers = false;
  bool no_pairs = false;
};

// "all-to-all" and "all_reduce" are names too.
std::string letters_of(std::string_view name) {
  std::string letters(name);
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
  return letters;
}

void add_benchmark(bench::Plan& plan, const std::string& word) {
  std::vector<std::string_view> names = {"contention",    "pairs",          "cached", "managed",
                                         "cached-growth", "managed-growth", "torch",  "nccl",
                                         "cuda",          "collectives",    "all"};
  names.insert(names.begin(), std::begin(kCollectiveNames), std::end(kCollectiveNames));
  names.insert(names.end(), std::begin(kCudaNames), std::end(kCudaNames));
  names.insert(names.begin(), std::begin(kOneRankNames), std::end(kOneRankNames));
  const auto name = std::ranges::find(names, letters_of(word), letters_of);
  if (name == names.end()) {
    refuse(fmt::format("unknown benchmark {}; {}", quote(word), suggest(word, names)));
  }
  if (*name == "all") plan.benchmarks += "latency,rate,bandwidth,contention,pairs,";
  if (*name == "alltoall") plan.benchmarks += "pairs,";
  if (*name == "all" || *name == "collectives") {
    for (const std::string_view each : kCollectiveNames)
      plan.benchmarks += fmt::format("{},", each);
  } else if (*name == "cuda") {
    for (const std::string_view each : kCudaNames) plan.benchmarks += fmt::format("{},", each);
  } else {
    plan.benchmarks += fmt::format("{},", *name);
  }
}

void add_size(bench::Plan& plan, const std::string& word) {
  const uint64_t bytes = parse_size(word).value_or(0);
  if (bytes == 0 || bytes % 8 != 0 || bytes > kMaxSizeBytes) {
    refuse("--sizes takes multiples of 8 bytes up to 1GiB, such as 8,4KiB,1MiB, not " +
           quote(word));
  }
  plan.sizes += fmt::format("{},", bytes);
}

void set_line_rate(bench::Plan& plan, const std::string& text) {
  plan.line_rate = parse_bandwidth(text).value_or(0);
  if (plan.line_rate <= 0) refuse("--line-rate takes a rate such as 100Gbit/s, not " + quote(text));
}

bool started_as_rank() {
  return find_job_identity().size > 1 || !variable_or("UMA_RANK", "").empty() ||
         !variable_or("OMPI_COMM_WORLD_RANK", "").empty();
}

void complete_plan(BenchArguments& options) {
  bench::Plan& plan = options.plan;
  if (plan.benchmarks.empty()) plan.benchmarks = "latency,rate,bandwidth,alltoall,pairs,";
  if (options.no_pairs) {
    const Words names = bench::split_list(std::exchange(plan.benchmarks, ""));
    for (const std::string& name : names) plan.benchmarks += name == "pairs" ? "" : name + ",";
  }
  plan.terminal = isatty(STDERR_FILENO) != 0;
  plan.peers = !options.no_peers;
  plan.sample_seconds = to_seconds(options.sample_time);
}

int run(BenchArguments& options) {
  complete_plan(options);
  const bool in_fabric = !variable_or("UMA_DIR", "").empty() && !options.fabric.any_given();
  if (started_as_rank() || options.attach || in_fabric) {
    const Folder folder = Folder::standing("");
    if (options.fabric.any_given()) {
      refuse("this fabric is up already; give fabric options to `uma up`, `uma run` or `uma wrap`");
    }
    const unsigned gpus = describe_standing(options.plan, folder, options.interface);
    if (started_as_rank()) become_rank(options.plan);
    return run_job(make_job(options.job, options.plan, gpus), folder);
  }
  const Topology topology = options.fabric.topology();
  describe(options.plan, topology);
  options.plan.one_host = true;
  return run_job(make_job(options.job, options.plan, topology.gpu_count()), topology);
}

Command::Setter for_each_in_list(bench::Plan& plan, void (*add)(bench::Plan&, const std::string&)) {
  return [&plan, add](const std::string& text) {
    for (const std::string& word : bench::split_list(text)) add(plan, word);
  };
}

}  // namespace

void declare_bench(Command uma) {
  Command command = uma.subcommand("bench", "Measure a fabric beside its floors and peers");
  auto& options = command.make<BenchArguments>();
  bench::Plan& plan = options.plan;
  command.option("benchmarks", "NAME,...", for_each_in_list(plan, add_benchmark),
                 "latency, rate, bandwidth and alltoall (the default); contention, pairs, barrier, "
                 "broadcast, reduce, allreduce, reduce-scatter, allgather, alltoallv; collectives; "
                 "all; and, not among those, cached, managed, cached-growth, managed-growth, "
                 "allocations, ports, cuda (or a row of it, such as cuda-saxpy), nccl, torch");
  command.count("-n,--ranks", "RANKS", options.job.ranks, 1, kMaxRanks, "Ranks (one for each GPU)");
  command.option("--sizes", "SIZE,...", for_each_in_list(plan, add_size),
                 "Bytes in a copy or a pass, or in one block of a collective (a sweep)");
  command.count("--rounds", "N", plan.rounds, 1, 1000, "Samples of which to take the median (5)");
  command.seconds("--time", options.sample_time, "Length of one sample (100ms)");
  command.flag("--no-peers", options.no_peers, "Leave out floors, baselines and Open MPI");
  command.flag("--no-pairs", options.no_pairs, "Leave out alltoall's matrix of pair bandwidths");
  command.option(
      "--line-rate", "RATE", [&plan](const std::string& text) { set_line_rate(plan, text); },
      "Speed of a host's link, such as 100Gbit/s (what the interface reports)");
  command.text("--interface", "NAME|SUBNET", options.interface,
               "The network of the bare TCP mesh (the one with the default route)");
  command.flag("--attach", options.attach, "Use the standing fabric; UMA_DIR implies it");
  command.seconds("--deadline", options.job.deadline, "Then give up, and exit 124");
  Command output = command.section("Output");
  output.flag("--json", plan.json, "Print JSON instead of tables");
  output.text("--csv", "FILE", plan.csv_file, "Also write every table's rows here");
  output.text("--svg", "FILE", plan.svg_file, "Also plot the collectives and the pairs here");
  options.fabric.declare(command);
  command.action([&options] { return run(options); });
}

}  // namespace uma::tools
