// One rank of a job in which every GPU runs a small all-reduce kernel.
#pragma once

#include <sys/types.h>

#include <functional>

namespace uma::bench {

// Once all sums have been checked, rank 0 returns what `measure` makes of the seconds that the
// rounds took. The other ranks exit.
double run_allreduces(unsigned rounds, const std::function<double(double)>& measure);

// The proportional set sizes of its descendants.
double bytes_below(pid_t root);
double most_resident_bytes(pid_t process);

}  // namespace uma::bench
