// The `uma watch` that `uma up` leaves beside a fabric's daemons.
#pragma once

#include "tools/launch/standing_fabric.h"
#include "tools/watch/watcher.h"

namespace uma::tools {

// What `uma watch` says once it has begun.
inline constexpr const char* kWatchingSentence = "watching the fabric";

// If the options ask for anything, returns once it is watching. Throws a Failure.
void start_watcher(StandingFabric& fabric, const Folder& folder, const WatchOptions& options);
// Lets it take its last look while the daemons are still there, and passes on what it then says.
void stop_watcher(StandingFabric& fabric, const Folder& folder);

}  // namespace uma::tools
