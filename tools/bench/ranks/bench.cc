// Sampling in turns, and running the floors and OpenSHMEM as programs of their own.
#include "tools/bench/ranks/bench.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cmath>
#include <fstream>

#include "base/failure.h"
#include "base/fd.h"

namespace uma::bench {
namespace {

constexpr const char* kPollingFloor = "floor, polling";
constexpr const char* kSleepingFloor = "floor, sleeping";
constexpr int kSpareSeconds = 60;

// A helper must not load libuma, nor take itself for a rank of this job.
std::vector<char*> helper_environment() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto starts = [&](const char* prefix) {
      return std::string_view(*entry).starts_with(prefix);
    };
    if (!starts("LD_PRELOAD=") && !starts("OMPI_") && !starts("PMIX_")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

// Not fork, after which every write to a touched buffer would fault again.
void run_into(Words command, const Fd& output) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &actions, nullptr, arguments.data(),
                                 helper_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Unavailable(fmt::format("cannot run {}: {}", command[0], strerror(error)));
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
}

void require_one_host(const Plan& plan) {
  if (!plan.one_host) throw Unavailable("it runs on loopback, and the fabric spans hosts");
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace

void require(uma_status status) {
  if (status != UMA_OK) throw Failure(status, uma_last_error());
}

void expect_right(bool right, const std::string& what) {
  if (!right) throw Failure(UMA_ERROR_SYSTEM, "wrong data after " + what);
}

uma_device_info describe_device(int device) {
  uma_device_info info{.size = sizeof info};
  require(uma_device_query(device, &info));
  return info;
}

double largest_of_ranks(double value) {
  require(uma_allreduce(UMA_WORLD, &value, &value, 1, UMA_F64, UMA_MAX));
  return value;
}

Memory::Memory(int device, size_t bytes) : device_(device) {
  bytes = round_up(std::max<size_t>(bytes, 1), kPageBytes);
  if (device == kOrdinary) {
    data_ = std::aligned_alloc(kPageBytes, bytes);
    if (data_ == nullptr) throw_errno("cannot allocate " + size_name(bytes));
  } else {
    require(uma_alloc(device, bytes, UMA_DIRECT, &data_));
  }
  require(uma_memset(data_, 1, bytes));
}

Memory::~Memory() {
  if (device_ == kOrdinary) {
    std::free(data_);
  } else {
    uma_free(data_);
  }
}

void unless_unavailable(Bench& bench, const std::string& what, const std::function<void()>& work) {
  try {
    work();
  } catch (const Unavailable& reason) {
    bench.report.skip(what, reason.what());
  }
}

Medians alternate(Bench& bench, const std::string& what, const std::vector<Entry>& entries) {
  std::vector<std::vector<double>> samples(entries.size());
  for (unsigned round = 0; round < bench.plan.rounds; ++round) {
    for (size_t i = 0; i < entries.size(); ++i) {
      if (samples[i].size() < round) continue;
      bench.report.progress(fmt::format("{}: {}, round {} of {}", what, entries[i].name, round + 1,
                                        bench.plan.rounds));
      unless_unavailable(bench, entries[i].name,
                         [&] { samples[i].push_back(entries[i].sample()); });
    }
  }
  Medians medians;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (samples[i].size() == bench.plan.rounds) medians.set(entries[i].name, median(samples[i]));
  }
  return medians;
}

// A helper prints its figure only after it has checked its data, so its exit status adds nothing.
Words output_of(const Words& command) {
  const Fd output(memfd_create("helper", MFD_CLOEXEC));
  run_into(command, output);
  std::ifstream text(fmt::format("/proc/self/fd/{}", output.get()));
  Words lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

double run_helper(const Words& command) {
  std::string complaint;
  for (const std::string& line : output_of(command)) {
    if (line.starts_with("result ")) return std::stod(line.substr(line.find(' ')));
    if (complaint.empty() && !line.starts_with("---")) complaint = line;
  }
  throw Unavailable(complaint.empty() ? "it ended without a result" : "it failed: " + complaint);
}

double run_floor(const Plan& plan, const Words& arguments) {
  require_one_host(plan);
  Words command = {helper_path("bench-floor"), std::to_string(plan.sample_seconds)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_helper(command);
}

double run_shmem(const Plan& plan) {
  require_one_host(plan);
  const std::string program = helper_path("bench-shmem");
  if (access(program.c_str(), X_OK) != 0) {
    throw Unavailable("UMA was built without Open MPI's OpenSHMEM (libopenmpi-dev)");
  }
  const int limit = static_cast<int>(2 * plan.sample_seconds) + kSpareSeconds;
  Words command = split_list(
      "oshrun,--allow-run-as-root,--host,localhost:2,-n,2,--bind-to,none,--mca,spml,ucx,"
      "--mca,memory,^patcher,-x,UCX_NET_DEVICES=lo");
  command.insert(command.end(), {"-x", "UCX_TLS=tcp,self", "--timeout", std::to_string(limit),
                                 program, std::to_string(plan.sample_seconds)});
  return run_helper(command);
}

std::vector<Entry> wire_floors(const Bench& bench, const std::string& shape) {
  const auto sample = [&bench, shape](const char* waiting) {
    return [&bench, shape, waiting] {
      const std::string& medium = bench.plan.medium;
      if (medium != "tcp" && medium != "shm") throw Unavailable("there is none for " + medium);
      return run_floor(bench.plan, {shape, medium, waiting, std::to_string(bench.leaders.size())});
    };
  };
  return {{kPollingFloor, sample("poll")}, {kSleepingFloor, sample("sleep")}};
}

double best_floor(const Medians& medians) {
  return std::fmin(medians[kPollingFloor], medians[kSleepingFloor]);
}

std::string helper_path(const std::string& name) {
  std::string self(PATH_MAX, '\0');
  if (readlink("/proc/self/exe", self.data(), self.size()) < 0) throw_errno("cannot find myself");
  return self.substr(0, self.rfind('/') + 1) + name;
}

}  // namespace uma::bench
