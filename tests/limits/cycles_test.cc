// Programs come and go, and the daemons do not grow. UMA_CYCLES sets how many.
#include <filesystem>
#include <fstream>

#include "tests/faults/attached.h"

namespace uma::test {
namespace {

constexpr std::array kDaemons{"manager", "switch-0", "node-0", "node-1"};
constexpr size_t kWarmUpCycles = 200;
// For the jobs that the daemons remember for a peer timeout, a few hundred bytes each, and for
// pages that are partly used.
constexpr size_t kSlackKib = 256;

struct Usage {
  size_t descriptors = 0;
  size_t shared_mappings = 0;
  size_t heap_kib = 0;
};

Usage usage_of(pid_t pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  Usage usage;
  usage.descriptors = std::ranges::distance(std::filesystem::directory_iterator(folder + "/fd"));
  std::ifstream maps(folder + "/maps");
  for (std::string line; std::getline(maps, line);) {
    usage.shared_mappings += line.find("/memfd:") != std::string::npos;
  }
  std::ifstream status(folder + "/status");
  for (std::string word; status >> word;) {
    if (word == "RssAnon:") status >> usage.heap_kib;
  }
  return usage;
}

// Near and far, shared and private. Half of the programs tidy up, and the rest just exit.
void use_memory(size_t cycle) {
  std::array<void*, 4> held{};
  check(uma_alloc(0, 4096 << (cycle % 7), 0, &held[0]));
  check(uma_alloc(1, 100, 0, &held[1]));
  check(uma_alloc(static_cast<int>(cycle / 2 % 2), 100, UMA_PRIVATE, &held[2]));
  uma_handle handle;
  check(uma_export(held[2], &handle));
  check(uma_import(&handle, 0, &held[3]));
  for (void* memory : held) check(add_one(memory));
  if (cycle / 4 % 2 == 0) return;
  for (void* memory : held) check(uma_free(memory));
  check(uma_finalize());
}

// Two ranks, which make a team in the manager, the nodes and the switch.
bool run_job(const Fabric& fabric, size_t cycle) {
  const auto run_rank = [&](int rank) {
    setenv("UMA_JOB", std::to_string(cycle).c_str(), 1);
    setenv("UMA_RANK", std::to_string(rank).c_str(), 1);
    setenv("UMA_SIZE", "2", 1);
    const bool ok = in_other_program(fabric, rank, [] {
      std::array<void*, 2> memory{};
      check(uma_alloc_all(UMA_WORLD, 64, 0, memory.data()));
      check(add_one(memory[1 - uma_rank()]));
      std::ignore = uma_barrier(UMA_WORLD);  // the other may have left it, and exited
    });
    _exit(ok ? 0 : 1);
  };
  std::array<pid_t, 2> ranks{};
  for (const int rank : {0, 1}) {
    ranks[rank] = fork();
    if (ranks[rank] == 0) run_rank(rank);
  }
  return std::ranges::count_if(ranks, [](pid_t rank) {
           int status = -1;
           return waitpid(rank, &status, 0) == rank && status == 0;
         }) == 2;
}

void run_cycles(const Fabric& fabric, size_t first, size_t count) {
  for (size_t cycle = first; cycle < first + count; ++cycle) {
    ASSERT_TRUE(in_other_program(fabric, static_cast<int>(cycle % 2), [&] { use_memory(cycle); }));
    ASSERT_TRUE(cycle % 10 != 0 || run_job(fabric, cycle));
  }
}

// Waits until the daemon has no more descriptors and mappings than it had.
Usage usage_at_rest(const Fabric& fabric, const std::string& daemon, const Usage& was) {
  Usage is;
  EXPECT_TRUE(eventually(
      [&, pid = fabric.pid(daemon)] {
        is = usage_of(pid);
        return is.descriptors <= was.descriptors && is.shared_mappings <= was.shared_mappings;
      },
      20s))
      << daemon;
  return is;
}

// Nothing asks for a status until the heaps have been measured. Its JSON takes the manager about
// 500 KiB for a moment, and how much of that malloc then keeps is a matter of timing.
TEST(Cycles, LeaveTheDaemonsAsTheyWere) {
  const char* wanted = std::getenv("UMA_CYCLES");
  const size_t cycles = wanted != nullptr ? std::stoul(wanted) : 300;
  const Fabric fabric;
  std::map<std::string, Usage> before;
  for (const char* daemon : kDaemons) before[daemon] = usage_of(fabric.pid(daemon));
  ASSERT_NO_FATAL_FAILURE(run_cycles(fabric, 0, kWarmUpCycles));
  for (auto& [daemon, was] : before) was = usage_at_rest(fabric, daemon, was);

  ASSERT_NO_FATAL_FAILURE(run_cycles(fabric, kWarmUpCycles, cycles));
  for (const auto& [daemon, was] : before) {
    const Usage is = usage_at_rest(fabric, daemon, was);
#ifndef __SANITIZE_ADDRESS__  // it holds freed memory back, and looks for leaks itself
    // Other daemons are TSan's, whose history of accesses grows.
    if (std::getenv("UMA_DAEMON_DIR") == nullptr) {
      EXPECT_LE(is.heap_kib, was.heap_kib + kSlackKib) << daemon;
    }
#endif
    printf("%-8s  descriptors %zu -> %zu  shared mappings %zu -> %zu  heap %zu -> %zu KiB\n",
           daemon.c_str(), was.descriptors, is.descriptors, was.shared_mappings, is.shared_mappings,
           was.heap_kib, is.heap_kib);
  }
  EXPECT_TRUE(eventually([&] {
    const nlohmann::json nodes = fabric.status()["nodes"];
    return std::ranges::all_of(nodes, [](const nlohmann::json& node) {
      return node["programs"] == 0 && node["devices"][0]["used_bytes"] == 0;
    });
  }));
}

TEST(Cycles, AnImportRequestDoesNotOutliveItsSession) {
  const Fabric fabric;
  uma_import_request* request = nullptr;
  {
    const Attached attached(fabric);
    const Allocation<char> memory(1, 1);
    const uma_handle handle = memory.share();
    check(uma_import_async(&handle, 0, &request));
  }
  const Attached again(fabric);
  void* pointer = static_cast<void*>(&request);
  EXPECT_TRUE(
      refused(uma_import_test(request, &pointer), UMA_ERROR_NOT_INITIALIZED, "uma_finalize"));
  EXPECT_EQ(pointer, nullptr);
}

}  // namespace
}  // namespace uma::test
