// A process whose main thread calls pthread_exit ends with its last thread. This keeps libuma's own
// threads from counting.
#pragma once

namespace uma::lib {

// Call it once libuma has started a thread.
void exit_with_last_thread();

}  // namespace uma::lib
