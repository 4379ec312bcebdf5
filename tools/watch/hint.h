// Advice for a job that was slow for a reason that is easy to mend.
#pragma once

#include "base/clock.h"

namespace uma::tools {

class Manager;

// If a program of the job that has just run since `start` spent most of that in traps, says where,
// and what to use instead. It never fails.
void hint_at_traps(const Manager& manager, TimePoint start);

}  // namespace uma::tools
