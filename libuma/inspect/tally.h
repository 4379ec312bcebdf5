// Counts what only the process itself can see, in memory that its node reads. All of it is safe in
// a signal handler.
#pragma once

#include "libuma/port/observer.h"
#include "protocol/profile/records.h"

namespace uma::lib::inspect {

void count_cache_fill(profile::Tally& tally, size_t bytes);
// A pointer access has failed, for the reason in uma_last_error().
void count_failed_access(profile::Tally& tally);

// Before an instruction is emulated, and after it if the sample has a weight.
TrapSample count_trap(profile::Tally& tally);
void time_trap(profile::Tally& tally, TrapSample sample, VirtualAddress instruction, bool writes);

}  // namespace uma::lib::inspect
