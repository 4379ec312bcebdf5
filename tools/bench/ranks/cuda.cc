// The benchmarks of CUDA kernels. Each sample is a program of its own, on this rank's GPU.
#include <fmt/core.h>
#include <unistd.h>

#include "base/failure.h"
#include "tools/bench/cuda/work.h"
#include "tools/bench/ranks/unicast.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

constexpr const char* kKernel = "CUDA";

// A floor that cannot run is skipped, but a kernel that fails, or gives wrong data, is a failure.
double run_kernels(const Words& command) try {
  return run_helper(command);
} catch (const Unavailable& reason) {
  throw Failure(UMA_ERROR_SYSTEM, fmt::format("a CUDA benchmark: {}", reason.what()));
}

class CudaRows {
 public:
  explicit CudaRows(Bench& bench)
      : bench_(bench), bytes_(fitting(bench, bench.plan.sizes_or({16 * kMiB}).front())) {}

  void array_work(const std::string& work, double bound) {
    std::vector<Entry> entries = {kernel(work)};
    Words floor = command("bench-host", work, bench_.plan.sample_seconds);
    if (bench_.plan.peers) {
      entries.push_back({"host code", [floor] { return run_helper(floor); }});
      floor.emplace_back("pocl");
      entries.push_back({"PoCL", [floor] { return run_helper(floor); }});
    }
    const Medians seconds = measure(work, entries);
    if (!bench_.plan.peers) return;
    bench_.report.at_most(Level::kTarget, fmt::format("CUDA {}: time / host code", work),
                          seconds[kKernel] / seconds["host code"], bound);
  }

  void loads() {
    const Memory far(remote_device(), bytes_);
    const volatile uint64_t* words = far.data();
    const auto count = static_cast<uint32_t>(bytes_ / sizeof *words);
    uint32_t loaded = 0;
    const Entry trapped = floor("trapped loads", [&] { (void)words[scattered(loaded++, count)]; });
    const Medians seconds = measure("remote load", {kernel("loads", remote_device()), trapped});
    if (!bench_.plan.on_local_tcp()) return;
    bench_.report.at_least(Level::kTarget, "CUDA scattered remote loads: rate / trapped loads",
                           seconds[trapped.name] / seconds[kKernel], 100);
  }

  void streams() {
    const Memory own(uma_device(), bytes_);
    const Memory far(remote_device(), bytes_);
    stream("from-peer", own, far);
    stream("to-peer", far, own);
  }

  void launches() {
    const double each = measure("empty launch", {kernel("launch")})[kKernel];
    bench_.report.at_most(Level::kTarget, "CUDA empty launch and synchronize: µs", each * 1e6, 50);
    const Words once = as_own_job(command("bench-cuda", "launch", 0));
    const auto sample = [&] { return seconds_each(0, [&] { run_kernels(once); }); };
    bench_.report.at_most(Level::kTarget, "CUDA program of one launch, from start to finish: s",
                          measure("first launch", {{kKernel, sample}})[kKernel], 0.3);
  }

  // It has a fabric of its own, whose start and end count.
  void rack() {
    const Words job =
        on_own_fabric({"--topology", "nvl72", "-n", "72"},
                      {helper_path("bench-cuda"), "allreduce", "0", "0", std::to_string(getpid())});
    double bytes = kMissing;
    const auto sample = [&] {
      return seconds_each(0, [&] { bytes = std::fmax(bytes, run_kernels(job)); });
    };
    bench_.report.at_most(Level::kTarget, "CUDA all-reduce on nvl72, from start to finish: s",
                          measure("nvl72 all-reduce", {{kKernel, sample}})[kKernel], 10);
    bench_.report.at_most(Level::kTarget, "CUDA all-reduce on nvl72: GiB", bytes / kGiB, 2);
  }

  // Each launch's time lasts until the analysis has taken all of its events.
  void checked(const std::string& work) {
    const auto entry = [&](const std::string& name, Words options) {
      options.insert(options.end(), {"--nodes", "1", "-n", "1"});
      const Words job =
          on_own_fabric(options, command("bench-cuda", work, bench_.plan.sample_seconds));
      return Entry{name, [job] { return run_kernels(job); }};
    };
    const Medians seconds =
        measure("checked " + work, {entry("--check", {"--check"}), entry(kKernel, {})});
    bench_.report.at_most(Level::kTarget, fmt::format("CUDA {}: time with --check / without", work),
                          seconds["--check"] / seconds[kKernel], 10);
  }

  // Four GPUs on two nodes repeat an all-reduce, and then do so ten times as often.
  void checked_growth() {
    const int rounds = 1 + static_cast<int>(bench_.plan.sample_seconds * 3000);
    const auto ratio = [&](const std::string& what) {
      const auto entry = [&](const std::string& name, int count) {
        const Words job =
            on_own_fabric({"--check", "--nodes", "2", "--gpus-per-node", "2", "-n", "4"},
                          {helper_path("bench-cuda"), what, "0", "0", std::to_string(count)});
        return Entry{name, [job] { return run_kernels(job); }};
      };
      const Medians figures =
          alternate(bench_, what, {entry("long", 10 * rounds), entry("short", rounds)});
      return figures["long"] / figures["short"];
    };
    bench_.report.at_most(Level::kTarget, "--check at ten times the events: time for each",
                          ratio("checked-time") / 10, 1.25);
    bench_.report.at_most(Level::kTarget, "--check at ten times the events: memory",
                          ratio("checked-memory"), 1.25);
  }

 private:
  static Words on_own_fabric(const Words& options, const Words& command) {
    Words job = split_list("env,-u,UMA_DIR,-u,UMA_DEVICE,-u,UMA_JOB,-u,UMA_RANK,-u,UMA_SIZE");
    job.insert(job.end(), {helper_path(UMA_FROM_HELPERS), "run", "--deadline", "120"});
    job.insert(job.end(), options.begin(), options.end());
    job.emplace_back("--");
    job.insert(job.end(), command.begin(), command.end());
    return job;
  }

  void stream(const std::string& way, const Memory& to, const Memory& from) {
    const Entry copy = floor("uma_copy", [&] { copy_explicitly(to.data(), from.data(), bytes_); });
    const Medians seconds = measure(way, {kernel(way, remote_device()), copy});
    bench_.report.at_least(Level::kTarget, fmt::format("CUDA stream {}: rate / uma_copy", way),
                           seconds[copy.name] / seconds[kKernel], 0.5);
  }

  Words command(const std::string& helper, const std::string& work, double seconds) const {
    return {helper_path(helper), work, std::to_string(seconds), std::to_string(bytes_)};
  }

  static Words as_own_job(Words words) {
    words.insert(words.begin(), {"env", "UMA_JOB=bench-cuda", "UMA_RANK=0", "UMA_SIZE=1",
                                 fmt::format("UMA_DEVICE={}", uma_device())});
    return words;
  }

  Entry kernel(const std::string& work, int peer = -1) const {
    Words words = as_own_job(command("bench-cuda", work, bench_.plan.sample_seconds));
    if (peer >= 0) words.push_back(std::to_string(peer));
    return {kKernel, [words] { return run_kernels(words); }};
  }

  Entry floor(const std::string& name, const std::function<void()>& operation) const {
    return {name, [=, this] { return warm_seconds_each(bench_.plan.sample_seconds, operation); }};
  }

  // The second entry, if there is one, is the floor.
  Medians measure(const std::string& what, const std::vector<Entry>& entries) {
    const Medians seconds = alternate(bench_, what, entries);
    const double beside = entries.size() > 1 ? seconds[entries[1].name] : kMissing;
    for (const Entry& entry : entries) {
      const double each = seconds[entry.name];
      if (!std::isnan(each)) bench_.report.add_row({what, entry.name, each * 1e6, each / beside});
    }
    return seconds;
  }

  Bench& bench_;
  size_t bytes_;
};

}  // namespace

void measure_cuda(Bench& bench) {
  if (access(helper_path("bench-cuda").c_str(), X_OK) != 0)
    throw Unavailable("UMA was built without a CUDA compiler (clang-22)");
  bench.report.begin_table("cuda", "kernels on an emulated GPU",
                           {{"what", -16}, {"by", -13}, {"time_us", 12, 3}, {"vs_floor", 9, 3}});
  CudaRows rows(bench);
  const auto row = [&](const std::string& name, const std::function<void()>& work) {
    if (bench.plan.wants(name)) unless_unavailable(bench, name, work);
  };
  row("cuda-copy", [&] { rows.array_work("copy", 4); });
  row("cuda-loop", [&] { rows.array_work("loop", 10); });
  row("cuda-saxpy", [&] { rows.array_work("saxpy", 15); });
  row("cuda-loads", [&] { rows.loads(); });
  row("cuda-stream", [&] { rows.streams(); });
  row("cuda-launch", [&] { rows.launches(); });
  row("cuda-rack", [&] { rows.rack(); });
  row("cuda-checked", [&] {
    for (const char* work : {"copy", "loop", "saxpy"}) rows.checked(work);
    rows.checked_growth();
  });
}

}  // namespace uma::bench
