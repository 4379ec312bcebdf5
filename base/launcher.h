// Which job and rank this process is, by what its launcher left in the environment.
#pragma once

#include <optional>
#include <string>

namespace uma {

// One of a job's torchruns. Each takes itself for a host, so its local ranks start at 0.
struct LauncherGroup {
  int index = 0;
  int count = 1;
  int ranks = 1;  // That this one started.
};

struct JobIdentity {
  std::string job;  // The same on every rank, and different for any other job that runs meanwhile.
  int rank = 0;
  int size = 1;
  int local_rank = 0;  // Among the job's ranks on this host, or else in its group.
  std::optional<LauncherGroup> group = std::nullopt;
};

// From `uma run`, torchrun, Open MPI, Slurm or MPICH; UMA_JOB overrides the name. With no launcher
// it is rank 0 of 1. Throws a Failure that names a variable with an impossible value.
JobIdentity find_job_identity();

}  // namespace uma
