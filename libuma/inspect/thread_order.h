// The order that locks and the like give to a process's threads, logged only where it is news.
//
// Safe in a signal handler.
#pragma once

#include <cstdint>

namespace uma::lib::inspect {

// The thread with this number has logged something, which it may pass on.
void count_news(uint32_t thread);

// Before `object` lets another thread go on, and after it has let this one. `caller` is the return
// address of the call on it: UMA's own locks order nothing. Null stands for the program.
void hand_over(const void* object, const void* caller);
void take_over(const void* object, const void* caller);

}  // namespace uma::lib::inspect
