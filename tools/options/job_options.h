// The options of the commands that run a user's program.
#pragma once

#include "tools/args/command.h"
#include "tools/launch/job.h"

namespace uma::tools {

// --deadline, --mpi and the program. The job must outlive the command.
void declare_job(Command command, Job& job);

}  // namespace uma::tools
