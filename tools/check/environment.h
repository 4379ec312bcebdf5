// The variables that make a job's processes log their accesses, or reorder them.
#pragma once

#include <cstdint>

#include "tools/launch/folder.h"
#include "tools/launch/process.h"

namespace uma::tools {

// Both of the others need it. Throws a Failure.
void preload_order_library(Environment& environment);
// The processes that are given one `folder` are scheduled together. It is on their own host.
void ask_to_shake(Environment& environment, uint64_t seed, const Folder& folder);
// `folder` has the log.
void ask_to_log(Environment& environment, const Folder& folder);

}  // namespace uma::tools
