// The commands of `uma pool` that concern managed memory.
#pragma once

#include "tools/args/command.h"

namespace uma::tools {

void declare_drain(Command pool);

}  // namespace uma::tools
