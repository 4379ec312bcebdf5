// Puts that update a word once their data has landed.
#pragma once

#include "libuma/device/process.h"

namespace uma::lib {

// The update is left out if any of the data cannot be stored.
uma_status put_signal(Process& process, void* destination, const void* source, size_t bytes,
                      uint64_t* word, AtomicOp op, uint64_t value);
// The word rises by the bytes that have landed, packet by packet.
uma_status put_counted(Process& process, void* destination, const void* source, size_t bytes,
                       uint64_t* word);

}  // namespace uma::lib
