// resolve() with the checks that the handler and the wrappers share. Safe in a signal handler.
#pragma once

#include <uma/status.h>

#include <cstddef>

#include "libuma/device/access.h"

namespace uma::lib {

// Takes any address. Fails in a forked child, and on a write to read-only memory.
uma_status locate(VirtualAddress address, bool writing, Region& region);

struct Survey {
  uma_status status = UMA_OK;  // what stopped it short
  size_t usable_bytes = 0;     // from the start of the range
  bool remote = false;         // whether any of those bytes is
  bool paged = false;          // likewise
};

// Locates a whole range, which maps its native parts so that the kernel can use them.
Survey survey(const void* pointer, size_t bytes, bool writing);

}  // namespace uma::lib
