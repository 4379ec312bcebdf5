// One ordered flow of requests: a host thread's, a stream's, or a program's uma_queue.
//
// There is one way to make a request: submit it, and get a ticket. A posted write has no ticket,
// and its failure goes to a later quiet of the same queue. Threads may share a queue, and all of it
// may run in a signal handler.
#pragma once

#include "libuma/port/ticket.h"
#include "libuma/support/error.h"

namespace uma::lib {

class Queue {
 public:
  constexpr Queue() = default;
  Queue(Port& port, Origin origin) : work_began_(Clock::now()) { open(port, origin); }

  // The queue whose work this thread is doing: that of a QueueScope, or else the thread's own.
  static Queue& current(Port& port) {
    if (lent_ != nullptr) return *lent_;
    if (own_.generation_ != port.generation()) [[unlikely]]
      own_.open(port, {port.new_queue_id(true), port.home().device()});
    return own_;
  }

  Port& port() const { return *port_; }
  unsigned gpu() const { return origin_.gpu; }
  bool is_host_thread() const { return program::is_host_thread(origin_.queue); }
  // For a host thread's own queue, whose writes stay in order.
  void move_to(unsigned gpu) { origin_.gpu = gpu; }
  // From now on, it is not told of earlier failures that any queue may have caused.
  void begin_work() { work_began_ = Clock::now(); }
  // The same for a new thread, which may store to cached memory before it makes any request.
  static void begin_thread(TimePoint start) { own_.work_began_ = start; }
  // In a forked child, which does no stream's work.
  static void forget_lent() { lent_ = nullptr; }
  TimePoint work_began() const { return work_began_; }

  // A ticket for a request that needs its staging block first. See Slots for the three kinds.
  Ticket take_ticket() const { return {*port_, port_->slots().take()}; }
  Ticket spare_ticket() const { return {*port_, port_->slots().take_spare()}; }
  Ticket lasting_ticket() const { return {*port_, port_->slots().take_lasting()}; }

  // If the node has been lost, the ticket says so.
  void submit(Ticket& ticket, RecordKind kind, Parts body);
  Ticket submit(RecordKind kind, Parts body) {
    Ticket ticket = take_ticket();
    submit(ticket, kind, body);
    return ticket;
  }
  // Submits, waits, and copies the answer, which has exactly this size.
  uma_status call(RecordKind kind, Parts body, MutableBytes answer = {}) {
    return submit(kind, body).finish(answer);
  }

  // Submits operations that have no answer, once that node has room.
  uma_status post(NodeId destination, Parts operations) {
    if (port_->observer().holds_records()) return post_observed(destination, operations);
    return port_->post(origin_, destination, operations);
  }
  uma_status fence() { return send(RecordKind::kFence, program::kNoSlot, {}); }

  // Waits until every queue's posted writes have landed, and returns the failure that this one has
  // to hear of. It costs nothing if nothing was posted.
  uma_status quiet();
  // The same, but failures are left for the next quiet().
  void drain();
  // The ticket is done when this queue's own posted writes have landed.
  void submit_own_quiet(Ticket& ticket) { submit_quiet(ticket, program::QuietRecord::kQueue); }

  // How many failures of the cache's write-backs it has considered.
  std::atomic<uint32_t> write_back_failures_seen{0};

 private:
  friend class QueueScope;

  void open(Port& port, Origin origin);
  void submit_quiet(Ticket& ticket, program::QuietRecord::Scope scope);
  uma_status send(RecordKind kind, program::SlotIndex slot, Parts body) {
    if (port_->observer().holds_records()) return send_observed(kind, slot, body);
    return port_->send(origin_, kind, slot, body);
  }
  uma_status post_observed(NodeId destination, Parts operations);
  uma_status send_observed(RecordKind kind, program::SlotIndex slot, Parts body);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Queue* lent_ = nullptr;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Queue own_;

  Port* port_ = nullptr;
  Origin origin_;
  TimePoint work_began_;
  uint32_t generation_ = 0;                 // of the port
  std::atomic<uint32_t> failures_seen_{0};  // Segment::failures when it last asked the node
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Queue Queue::own_;

// While it lives, this thread does that queue's work.
class QueueScope : Scoped<Queue*> {
 public:
  explicit QueueScope(Queue& queue) : Scoped(Queue::lent_, &queue) {}
};

}  // namespace uma::lib
