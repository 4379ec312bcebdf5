// --trace, --report, --metrics and --no-hint.
#pragma once

#include "tools/args/command.h"
#include "tools/watch/watcher.h"

namespace uma::tools {

// `options` must outlive the command. Only a command that runs a job has --no-hint.
void declare_outputs(Command command, WatchOptions& options, bool runs_job);
// The same outputs as arguments for `uma watch`, which may run in another folder.
Words to_arguments(const WatchOptions& options);

}  // namespace uma::tools
