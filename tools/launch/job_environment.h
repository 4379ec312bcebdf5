// The variables that a job's processes start with.
#pragma once

#include "tools/launch/job.h"

namespace uma::cli {

// `scratch` is removed when the job ends.
Environment job_environment(const Job& job, const Folder& fabric, const Folder& scratch);
void set_rank(Environment& environment, unsigned rank);

}  // namespace uma::cli
