// The steps that uma_alloc_all and uma_alloc_contiguous share.
#pragma once

#include <uma/memory.h>

#include "libuma/device/queued_work.h"

namespace uma::lib {

// Rank 0's hold on a new range, which lasts until the ranks' parts hold it in its place.
class Reservation {
 public:
  explicit Reservation(AddressSpace& space) : space_(space) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    if (base_.value != 0) space_.give_back(base_);
  }

  uma_status make(uint64_t bytes, VirtualAddress& base) {
    UMA_TRY(space_.reserve(bytes, base));
    base_ = base;
    return UMA_OK;
  }

 private:
  AddressSpace& space_;
  VirtualAddress base_;
};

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

// Before a team frees its parts. Each rank frees its own once all have arrived, so this waits for
// the work on all of them. If a kernel outlasts that, it takes a reference to each of the others'
// parts until the kernel ends, and returns true.
bool keep_parts_for_work(Process& process, std::span<const Span> parts, size_t own);

}  // namespace uma::lib
