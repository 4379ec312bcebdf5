#include "libuma/port/queue.h"

namespace uma::lib {

using program::QuietRecord;

// A signal handler that interrupts it opens the queue too, and its number is then replaced.
void Queue::open(Port& port, Origin origin) {
  port_ = &port;
  origin_ = origin;
  failures_seen_ = 0;
  write_back_failures_seen = 0;
  std::atomic_signal_fence(std::memory_order_release);
  generation_ = port.generation();
}

void Queue::submit(Ticket& ticket, RecordKind kind, Parts body) {
  ticket.slot().state.store(program::Slot::kPending, std::memory_order_relaxed);
  ticket.kind_ = kind;
  if (body.size() != 0 && body.begin()->size() >= sizeof ticket.subject_)
    std::memcpy(&ticket.subject_, body.begin()->data(), sizeof ticket.subject_);
  ticket.in_flight_ = send(kind, ticket.slot_, body) == UMA_OK;
}

uma_status Queue::send_observed(RecordKind kind, program::SlotIndex slot, Parts body) {
  UMA_TRY(port_->check());
  return port_->observer().on_record(origin_, kind, slot == program::kNoSlot, body,
                                     [&] { return port_->send(origin_, kind, slot, body); });
}

uma_status Queue::post_observed(NodeId destination, Parts operations) {
  UMA_TRY(port_->check());
  return port_->observer().on_record(origin_, RecordKind::kOperations, true, operations,
                                     [&] { return port_->post(origin_, destination, operations); });
}

void Queue::submit_quiet(Ticket& ticket, QuietRecord::Scope scope) {
  submit(ticket, RecordKind::kQuiet,
         {bytes_of(QuietRecord{scope, work_began_.time_since_epoch() / 1ns})});
}

uma_status Queue::quiet() {
  const uint64_t posted = port_->posted();
  const bool has_landed = posted <= port_->landed();
  // Read last: another queue's quiet may have seen this one's writes land, and fail.
  const uint32_t failures = port_->segment().failures.load();
  if (has_landed && failures == failures_seen_) return UMA_OK;
  Ticket ticket = take_ticket();
  submit_quiet(ticket, QuietRecord::kProcess);
  const uma_status status = ticket.wait();
  failures_seen_ = failures;
  port_->note_landed(posted);
  return status;
}

void Queue::drain() {
  const uint64_t posted = port_->posted();
  if (posted <= port_->landed()) return;
  Ticket ticket = take_ticket();
  submit_quiet(ticket, QuietRecord::kDrain);
  ticket.wait();
  port_->note_landed(posted);
}

}  // namespace uma::lib
