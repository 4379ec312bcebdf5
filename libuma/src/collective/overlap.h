// Keeps several records in flight, each in a slot of its own. It may run in a signal handler.
#pragma once

#include <algorithm>
#include <array>

#include "libuma/src/error.h"
#include "libuma/src/port/port.h"

namespace uma::lib {

inline constexpr size_t kMaxOverlap = 32;

inline bool wait_idly(Call& call, Duration limit) { return call.wait_for(limit); }

// For each i from `first` to `end`, in order: send(call, i), and later finish(call, i), which
// waits.
template <class Send, class Finish>
uma_status overlap(Port& port, size_t first, size_t end, size_t most, Send send, Finish finish,
                   bool (*wait)(Call&, Duration) = wait_idly) {
  if (first >= end) return UMA_OK;
  std::array<Call, kMaxOverlap> calls{Call(port)};
  size_t depth = 1;
  for (; depth < std::min({end - first, most, kMaxOverlap}); ++depth) {
    calls[depth] = Call::spare(port);
    if (!calls[depth]) break;
  }
  for (size_t sent = first, done = first; done < end; ++done) {
    for (; sent < std::min(end, done + depth); ++sent) UMA_TRY(send(calls[sent % depth], sent));
    // One sleep for several answers. It is brief, since a long wait is for `finish` to explain.
    const size_t later = std::min(done + (depth - 1) / 2, sent - 1);
    if (later != done && !calls[done % depth].ready()) wait(calls[later % depth], 200ms);
    UMA_TRY(finish(calls[done % depth], done));
  }
  return UMA_OK;
}

}  // namespace uma::lib
