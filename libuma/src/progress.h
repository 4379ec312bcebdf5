// Lets other libraries move their own traffic while a thread waits for ranks that may need it.
#pragma once

#include "libuma/src/port/port.h"

namespace uma::lib {

// Runs the progress callbacks once. Not for signal handlers.
void make_progress();

// Call::wait_for, with the progress callbacks run meanwhile.
bool wait_making_progress(Call& call, Duration limit);

}  // namespace uma::lib
