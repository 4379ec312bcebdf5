// Chooses how remote ranges trap: by userfaultfd where the kernel allows it, else by SIGSEGV.
#pragma once

#include <uma/status.h>

#include "libuma/support/kept_fd.h"

namespace uma::lib {

struct Backend {
  const char* name = "none";  // "userfaultfd" or "sigsegv", as in UMA_TRAP
  KeptDescriptor userfaultfd;
  // Where the descriptor came from, and why each way tried before that one failed.
  char detail[256] = "";
};

bool under_valgrind();

// Follows UMA_TRAP. The caller closes the descriptor.
uma_status open_backend(Backend& backend);

// The back end of the reserved window.
const Backend& current_backend();

}  // namespace uma::lib
