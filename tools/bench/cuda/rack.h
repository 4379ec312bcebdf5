// One rank of a job in which every GPU runs a small all-reduce kernel.
#pragma once

#include <sys/types.h>

namespace uma::bench {

// Rank 0 returns the memory that the descendants of `root` have once all sums have been checked, in
// bytes of proportional set size. The other ranks exit.
double run_allreduce(pid_t root);

}  // namespace uma::bench
