// Says how to fix a finding, in the terms of the interface that the faulty side uses.
#pragma once

#include "tools/check/locator.h"

namespace uma::tools {

// The fix, and then any reasons why the finding may be a false alarm. Each is a line.
std::vector<std::string> advise(const LocatedFinding& finding);

}  // namespace uma::tools
