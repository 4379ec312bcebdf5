// Release and acquire. Every fence, barrier, kernel and wait comes through here.
#pragma once

#include <uma/status.h>

namespace uma::lib {

class Session;

// Writes back what is cached and completes what is posted. Returns the first write that failed.
uma_status release(Session& session);
// Drops what may be stale.
void acquire(Session& session);

// The pagers hand back all that they hold, since the process is about to leave the fabric. What
// they post is not waited for.
uma_status leave_pagers(Session& session);

}  // namespace uma::lib
