// `uma run --chaos`: a job with a scenario playing beside it.
#pragma once

#include "tools/chaos/scenario.h"
#include "tools/launch/job.h"

namespace uma::tools {

// Supervises the job, prints the timeline and a verdict, and returns the run's exit status. A rank
// that the scenario killed, or whose node it took, does not count as a failure.
int supervise_with_chaos(const Scenario& scenario, Keeper& keeper, const Job& job,
                         const Folder& fabric);

}  // namespace uma::tools
