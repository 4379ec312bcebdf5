// ncclAllReduce beside uma_allreduce. Each rank starts a CUDA program of its own.
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "tools/bench/ranks/bench.h"

namespace uma::bench {
namespace {

constexpr size_t kNcclTargetBytes = 4 * kMiB;

// They form a job of their own, each on its parent's GPU.
Words nccl_command(const Bench& bench, const std::vector<size_t>& sizes) {
  pid_t first = getpid();
  require(uma_broadcast(UMA_WORLD, &first, &first, sizeof first, 0));
  Words command = {"env",
                   fmt::format("UMA_JOB=bench-nccl/{}", first),
                   fmt::format("UMA_RANK={}", bench.rank),
                   fmt::format("UMA_SIZE={}", bench.ranks),
                   fmt::format("UMA_DEVICE={}", uma_device()),
                   helper_path("bench-nccl"),
                   std::to_string(bench.plan.rounds),
                   std::to_string(bench.plan.sample_seconds)};
  for (const size_t bytes : sizes) command.push_back(std::to_string(bytes));
  return command;
}

}  // namespace

void measure_nccl(Bench& bench) {
  const std::vector<size_t> sizes = bench.plan.sizes_or({kNcclTargetBytes});
  Words results;
  std::string last_line;
  for (const std::string& line : output_of(nccl_command(bench, sizes))) {
    if (line.starts_with("result ")) results.push_back(line.substr(line.find(' ')));
    last_line = line;
  }
  if (largest_of_ranks(results.size() != sizes.size() ? 1 : 0) != 0)
    throw Unavailable("a rank's program failed; the first rank's said: " + last_line);
  bench.report.begin_table(
      "nccl", "ncclAllReduce of float32",
      {{"library", -8}, {"size"}, {"time_us", 12}, {"uma_us", 12}, {"ratio", 7, 3}});
  for (size_t i = 0; i < sizes.size(); ++i) {
    double seconds = 0;
    double native = 0;
    uint64_t wrong = 1;
    std::string library;
    std::istringstream(results[i]) >> seconds >> native >> wrong >> library;
    expect_right(wrong == 0, "ncclAllReduce");
    bench.report.add_row(
        {library, uint64_t{sizes[i]}, seconds * 1e6, native * 1e6, seconds / native});
    if (bench.plan.on_local_tcp() && bench.leaders.size() == 4 && sizes[i] == kNcclTargetBytes) {
      bench.report.at_most(Level::kTarget, library + " ncclAllReduce / uma_allreduce, 4 MiB",
                           seconds / native, library == "built-in" ? 1.15 : 4);
    }
  }
}

}  // namespace uma::bench
