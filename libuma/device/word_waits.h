// Notices that a thread waits for a word by means of its own: a loop of loads, or a lock's naps.
//
// All of it may run in a signal handler.
#pragma once

#include "libuma/device/process.h"

namespace uma::lib {

// For each load or atomic through a pointer. A thread that keeps reading the same values is
// waiting.
void note_load(Process& process, VirtualAddress address, Bytes loaded);

// Before each nap on a word. `object` is such as "mutex".
void note_nap(const char* object, VirtualAddress word, uint32_t value);
// The naps since the last such call were one wait.
void end_naps();

}  // namespace uma::lib
