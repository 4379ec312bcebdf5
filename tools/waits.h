// uma status --waits: what each rank waits for, and who has not arrived.
#pragma once

#include "tools/options/manager_options.h"

namespace uma::tools {

int show_waits(const ManagerOptions& options, bool json);

}  // namespace uma::tools
