// The array kernels in PoCL, which compiles OpenCL for the CPU. It is loaded only if it is there.
#pragma once

#include "tools/bench/cuda/work.h"

namespace uma::bench {

// Seconds for one run. Throws if PoCL is not installed.
double time_in_pocl(ArrayWork& work, double seconds);

}  // namespace uma::bench
