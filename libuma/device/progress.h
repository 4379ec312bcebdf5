// Lets other libraries move their own traffic while a thread waits for ranks that may need it.
#pragma once

#include <uma/interop.h>

#include "libuma/port/ticket.h"
#include "libuma/port/waiting.h"

namespace uma::lib {

uma_status change_progress_callback(uma_progress_callback callback, void* argument, bool add);

// Runs the progress callbacks once, and is a safe point. Not for signal handlers.
void make_progress();

// Ticket::wait_interruptibly, with the progress callbacks run meanwhile.
bool wait_making_progress(Ticket& ticket, Duration limit);
// The same, and says in `waiting` what the ticket is for.
bool wait_and_tell(Ticket& ticket, Duration limit, Waiting& waiting);

}  // namespace uma::lib
