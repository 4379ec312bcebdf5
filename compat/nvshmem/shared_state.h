// The memory that this PE's kernels read, and their requests to end the job.
#pragma once

#include <uma_nvshmem/state.h>

#include "compat/shmem/src/call.h"

namespace uma::nvshmem {

using shmem::Call;
using uma_nvshmem::kMaxTeams;

inline constexpr int kMaxPes = 4096;

struct SharedState {
  uma_nvshmem::State state;  // first, since kernels know it by name
  uma_nvshmem::Team teams[kMaxTeams];
  char* heaps[kMaxPes];
};

extern SharedState shared;

// Ends the job if a kernel has asked for that.
void heed_kernels();

inline Call named(const char* routine) { return {routine, {}, SHMEM_CTX_DEFAULT}; }

}  // namespace uma::nvshmem
