// uma status --waits: what each rank waits for, and who has not arrived.
#pragma once

#include "tools/launch/manager.h"

namespace uma::tools {

int show_waits(const Manager& manager, bool json);

}  // namespace uma::tools
