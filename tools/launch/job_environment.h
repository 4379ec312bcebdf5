// The variables that a job's processes start with.
#pragma once

#include "tools/launch/job.h"

namespace uma::tools {

// `scratch` is removed when the job ends.
Environment job_environment(const Job& job, const Folder& fabric, const Folder& scratch);
void set_rank(Environment& environment, unsigned rank);
// Whether the variables ask for libuma_mpi.
bool wants_mpi_layer(const Environment& environment);

}  // namespace uma::tools
