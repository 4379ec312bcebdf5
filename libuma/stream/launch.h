// One run of a kernel over its grid.
#pragma once

#include <uma/stream.h>

#include <vector>

#include "libuma/stream/stream.h"

namespace uma::lib {

// Checks the launch and copies its argument, or throws a Failure. The result is the stream's work.
std::function<uma_status()> prepare_launch(Stream& stream, uma_kernel kernel, uma_dim3 grid,
                                           Bytes argument, bool cooperative);

}  // namespace uma::lib
