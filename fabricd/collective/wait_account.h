// Puts into words what a survey of the nodes has found.
#pragma once

#include <set>

#include "fabricd/collective/wait.h"
#include "net/messages/waits.h"

namespace uma::fabricd {

messages::WaitSurvey account_for(std::vector<messages::ProgramWaits> programs,
                                 const std::vector<Wait>& waits,
                                 const std::set<unsigned>& silent_nodes);

}  // namespace uma::fabricd
