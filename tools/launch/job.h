// Runs a user's program on a fabric: what `uma run` does, for other commands too.
#pragma once

#include "tools/launch/keeper.h"
#include "topology/topology.h"

namespace uma::tools {

inline constexpr int kExitDeadline = 124;
inline constexpr unsigned kMaxRanks = 65536;

struct Job {
  Words command;
  unsigned ranks = 0;           // 0: the command runs once, and may start ranks itself.
  Duration deadline{};          // From the command's start; 0: none.
  bool keep_going = false;      // A failed rank does not end the others.
  bool preload = true;          // Loads libuma into the command and all that it starts.
  bool may_be_launcher = true;  // Without ranks, gives mpirun its defaults.
  bool name_failures = true;    // Says which rank failed, and how.
  Environment environment = current_environment();
  int output = 1;
  int errors = 2;
  std::function<void(unsigned rank, int wait_status)> on_rank_end;
  // If it is set, run_job() calls it in place of supervise().
  std::function<int(Keeper&, const Job&, const Folder&)> supervisor;
};

// Each returns the status that a shell would, and leaves no process or file behind.

// On a private fabric.
int run_job(const Job& job, const Topology& topology);
// On a fabric that is up already.
int run_job(const Job& job, const Folder& fabric);

// For a keeper that has its fabric. Returns when every process of the job is gone.
int supervise(Keeper& keeper, const Job& job, const Folder& fabric);
// 0 if the command can be run. Otherwise it says why, and gives a shell's 126 or 127.
int check_command(const Job& job);

}  // namespace uma::tools
