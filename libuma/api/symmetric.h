// The steps that uma_alloc_all and uma_alloc_contiguous share.
#pragma once

#include <uma/memory.h>

#include "libuma/device/process.h"

namespace uma::lib {

// What each rank tells the others before allocating. `status` is its own so far.
struct Wish {
  uma_status status;
  uint32_t flags;
  uint64_t bytes;
  VirtualAddress base;  // of the whole range, from rank 0
};

uma_status require_team(uma_team team);

// These two fail on every rank if any has failed, each with its own reason if it has one. `call`
// is the public one.
uma_status exchange_wishes(const char* call, uma_team team, const Wish& own,
                           std::vector<Wish>& all);
// Each rank allocates its part on its own device, and maps all others. A part has no address or
// key yet, and is skipped if it has no bytes.
uma_status allocate_parts(const char* call, Process& process, uma_team team,
                          std::span<const program::Extent> parts);

}  // namespace uma::lib
