// Completes a plan of benchmarks with what is known of the fabric, and makes a job of it.
#pragma once

#include "tools/bench/plan.h"
#include "tools/launch/job.h"

namespace uma::tools {

void describe(bench::Plan& plan, const Topology& topology);
// Returns the GPUs on this host, or 2 if this user may not read the folder's settings.
unsigned describe_standing(bench::Plan& plan, const Folder& folder, const std::string& interface);

// If `job` names no number of ranks, it gets as many as the plan needs, or one for each GPU.
Job make_job(Job job, bench::Plan& plan, unsigned gpus);
// For a process that a launcher has started as one rank.
[[noreturn]] void become_rank(bench::Plan& plan);

}  // namespace uma::tools
