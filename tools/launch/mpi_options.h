// --mpi and its kin, which switch libuma_mpi on through the job's variables.
#pragma once

#include "tools/args/command.h"
#include "tools/launch/process.h"

namespace uma::cli {

void declare_mpi_options(Command command, Environment& environment);
// Whether those options, or the user's own variables, ask for libuma_mpi.
bool wants_mpi_layer(const Environment& environment);

}  // namespace uma::cli
