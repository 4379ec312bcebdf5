// The way out of uma_try for an access that has failed.
#pragma once

#include <uma/status.h>

namespace uma::lib {

// uma_try, for libuma's own use.
uma_status try_access(void (*body)(void*), void* argument);

bool is_in_try();

// Jumps to this thread's innermost uma_try, or returns if it is in none. Safe in a signal handler.
void leave_try(uma_status status);

}  // namespace uma::lib
