// Finds out what a fabric's ranks wait for, even if its manager is away.
#pragma once

#include "net/messages/waits.h"
#include "tools/launch/manager.h"

namespace uma::tools {

// If the manager does not answer, it asks the nodes in `folder`, which may be null. Throws a
// Failure if none of those does either.
messages::WaitSurvey survey_waits(const Manager& manager, const Folder* folder, Duration limit);

// The survey, a sentence to a line, with at most `most` waits and as many others.
std::vector<std::string> lines_of(const messages::WaitSurvey& survey, size_t most = SIZE_MAX);

}  // namespace uma::tools
