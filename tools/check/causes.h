// Tells the findings that need a fix of their own from those that probably follow from another.
#pragma once

#include "tools/check/locator.h"

namespace uma::tools {

// Takes findings in the order in which they showed. Returns the causes, errors first, each with its
// consequences. Nothing is dropped, and no error goes under a warning.
std::vector<LocatedFinding> fold_consequences(std::vector<LocatedFinding> findings);

}  // namespace uma::tools
