// Counts what only the process itself can see, in memory that its node reads. All of it is safe in
// a signal handler.
#pragma once

#include "base/clock.h"

namespace uma {
struct VirtualAddress;
}
namespace uma::profile {
struct Tally;
}

namespace uma::lib {

// Null stops the counting.
void set_tally(profile::Tally* tally);

void count_cache_fill(size_t bytes);
// A pointer access has failed, for the reason in uma_last_error().
void count_failed_access();

// Lives for as long as one instruction is emulated. It has no destructor, since a failed access may
// jump past it.
class TrapTimer {
 public:
  TrapTimer();
  void finish(VirtualAddress instruction, bool writes) const;

 private:
  uint32_t weight_ = 0;
  TimePoint start_;
};

}  // namespace uma::lib
