// Fences, release and acquire. Every fence, barrier, kernel and wait comes through here.
#pragma once

#include <uma/status.h>

namespace uma::lib {

class Process;

// These cover every queue's writes, and return the failure that the current queue has to hear of.

// Orders posted writes before later writes to the same GPU.
uma_status fence(Process& process);
// Completes what is posted.
uma_status quiet(Process& process);
// Writes back what is cached, and completes what is posted.
uma_status release(Process& process);
// Drops what may be stale.
void acquire(Process& process);

// The pagers hand back all that they hold, since the process is about to leave the fabric. What
// they post is not waited for.
uma_status leave_pagers(Process& process);

}  // namespace uma::lib
