// Picks the address window of a fabric that is started for one job.
#pragma once

#include "tools/launch/job.h"

namespace uma::tools {

// Each leaves a window that the user has chosen as it is.

// For a job whose launcher is running already.
Topology with_window_for(const Job& job, Topology topology);
// For a job that is started with job_environment(), launcher and all, and so can have a wide
// window. A checked process maps its window twice.
Topology with_wide_window_for(const Job& job, Topology topology, bool checked);

}  // namespace uma::tools
