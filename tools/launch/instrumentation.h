// Whether a job runs under a tool that takes over its address space.
#pragma once

#include "tools/launch/job.h"

namespace uma::tools {

struct Instrumentation {
  bool valgrind = false;
  bool thread_sanitizer = false;
};

// It looks at each program that the command names, as in `mpirun -n 2 valgrind ./a` or
// `sh -c "./a 1"`. It cannot see what a script starts.
Instrumentation find_instrumentation(const Job& job);

}  // namespace uma::tools
