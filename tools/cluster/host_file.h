// Reads the lists of hosts that launchers, schedulers and IMEX use.
#pragma once

#include "tools/launch/process.h"

namespace uma::tools {

// The hosts in order, each once. docs/clusters.md has the forms. Throws a Failure:
// "<origin>:LINE: <sentence>".
Words parse_host_list(std::string_view text, const std::string& origin);

}  // namespace uma::tools
