// One run of a kernel over its grid.
#pragma once

#include <uma/stream.h>

#include <vector>

#include "libuma/stream/stream.h"

namespace uma::lib {

// Checks the launch, copies its argument and queues it, or throws a Failure.
void add_launch(Stream& stream, uma_kernel kernel, uma_dim3 grid, Bytes argument, bool cooperative);

}  // namespace uma::lib
