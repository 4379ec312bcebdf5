// Finds the ranks of a job that have started, but that the rest can never meet.
#pragma once

#include "net/messages/waits.h"
#include "net/waits/wait.h"

namespace uma::waits {

// For a wait in a job's first collective: a clause that starts with "; ", or nothing.
std::string explain_strays(const Wait& wait, const std::vector<messages::ProgramWaits>& all);

}  // namespace uma::waits
