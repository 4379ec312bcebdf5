// torch.distributed.all_reduce on the fabric beside gloo. Each rank starts a Python of its own.
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "tools/bench/ranks/bench.h"

namespace uma::bench {
namespace {

constexpr size_t kTorchTargetBytes[] = {8, 16 * kMiB};

// They form a job of their own, each on its parent's GPU.
Words torch_command(const Bench& bench, const std::vector<size_t>& sizes) {
  pid_t first = getpid();
  require(uma_broadcast(UMA_WORLD, &first, &first, sizeof first, 0));
  Words command = {"env",
                   fmt::format("UMA_JOB=bench-torch/{}", first),
                   fmt::format("UMA_RANK={}", bench.rank),
                   fmt::format("UMA_SIZE={}", bench.ranks),
                   fmt::format("UMA_DEVICE={}", uma_device()),
                   "python3",
                   "-P",
                   "-m",
                   "uma.torch._bench",
                   std::to_string(bench.plan.rounds),
                   std::to_string(bench.plan.sample_seconds)};
  for (const size_t bytes : sizes) command.push_back(std::to_string(bytes));
  return command;
}

}  // namespace

void measure_torch(Bench& bench) {
  if (!bench.plan.one_host) throw Unavailable("it needs all ranks on one host");
  const std::vector<size_t> sizes =
      bench.plan.sizes_or({std::begin(kTorchTargetBytes), std::end(kTorchTargetBytes)});
  Words results;
  std::string last_line;
  for (const std::string& line : output_of(torch_command(bench, sizes))) {
    if (line.starts_with("result ")) results.push_back(line.substr(line.find(' ')));
    last_line = line;
  }
  if (largest_of_ranks(results.size() != sizes.size() ? 1 : 0) != 0) {
    throw Unavailable("it needs a python3 with PyTorch and UMA's package: " + last_line);
  }
  bench.report.begin_table("torch", "torch.distributed.all_reduce of float32",
                           {{"size"}, {"time_us", 12}, {"gloo_us", 12}, {"ratio", 7, 3}});
  for (size_t i = 0; i < sizes.size(); ++i) {
    double seconds = 0;
    double gloo = 0;
    uint64_t wrong = 1;
    std::istringstream(results[i]) >> seconds >> gloo >> wrong;
    expect_right(wrong == 0, "torch.distributed.all_reduce");
    bench.report.add_row({uint64_t{sizes[i]}, seconds * 1e6, gloo * 1e6, seconds / gloo});
    if (bench.plan.on_local_tcp() && std::ranges::count(kTorchTargetBytes, sizes[i]) != 0) {
      bench.report.at_most(Level::kTarget, "torch all_reduce / gloo's, " + size_name(sizes[i]),
                           seconds / gloo, 1);
    }
  }
}

}  // namespace uma::bench
