// Keeps several requests in flight, each with a ticket of its own. Safe in a signal handler.
#pragma once

#include <algorithm>
#include <array>

#include "libuma/port/queue.h"

namespace uma::lib {

inline constexpr size_t kMaxOverlap = 32;

inline bool wait_idly(Ticket& ticket, Duration limit) { return ticket.wait_for(limit); }

// For each i from `first` to `end`, in order: send(ticket, i), and later finish(ticket, i), which
// waits. It gets as deep as spare tickets allow, and always one.
template <class Send, class Finish>
uma_status overlap(Queue& queue, size_t first, size_t end, size_t most, Send send, Finish finish,
                   bool (*wait)(Ticket&, Duration) = wait_idly) {
  if (first >= end) return UMA_OK;
  Ticket only = queue.take_ticket();
  const HoldingSlots holding;
  if (end - first == 1) {
    UMA_TRY(send(only, first));
    return finish(only, first);
  }
  std::array<Ticket, kMaxOverlap> tickets{std::move(only)};
  size_t depth = 1;
  for (; depth < std::min({end - first, most, kMaxOverlap}); ++depth) {
    tickets[depth] = queue.spare_ticket();
    if (!tickets[depth]) break;
  }
  for (size_t sent = first, done = first; done < end; ++done) {
    for (; sent < std::min(end, done + depth); ++sent) UMA_TRY(send(tickets[sent % depth], sent));
    // One sleep for several answers. It is brief, since a long wait is for `finish` to explain.
    const size_t later = std::min(done + (depth - 1) / 2, sent - 1);
    if (later != done && !tickets[done % depth].ready()) wait(tickets[later % depth], 200ms);
    UMA_TRY(finish(tickets[done % depth], done));
  }
  return UMA_OK;
}

}  // namespace uma::lib
