// The commands of `uma pool` that concern managed memory.
#pragma once

#include "tools/args/command.h"

namespace uma::cli {

void declare_drain(Command pool);

}  // namespace uma::cli
