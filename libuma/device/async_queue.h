// A queue whose requests are not waited for when they are made. It is for one thread at a time.
#pragma once

#include <uma/queue.h>

#include <deque>
#include <string>
#include <vector>

#include "libuma/device/process.h"
#include "libuma/vm/place.h"

namespace uma::lib {

// Each call of the program gets the next number, and may be any number of requests. They are
// retired in order. Memory that takes no packets is served at once.
//
// The caller makes queue() the thread's current one for every call but the constructor.
class AsyncQueue {
 public:
  AsyncQueue(Process& process, const Device& device);

  Queue& queue() { return queue_; }
  // Gives the number of the call whose requests follow.
  uma_ticket begin_call() { return ++last_call_; }
  uma_ticket last_call() const { return last_call_; }

  uma_status gather(std::span<const uma_piece> pieces);
  uma_status scatter(std::span<const uma_piece> pieces);
  uma_status atomic(void* word, AtomicOp op, size_t bytes, const void* operand,
                    const void* expected, void* old);
  uma_status fence();

  // Whether a buffer of the caller's can be filled or read while no observer is looking.
  bool may_defer(const Place& buffer) const {
    return buffer.foreign && !process_.observer().logs_accesses();
  }
  // `send` submits one ticket. Its answer is dealt out to `results`, where a null one is skipped.
  template <class Send>
  uma_status submit(const Send& send, std::vector<MutableBytes> results) {
    bool lasts = true;
    Ticket ticket = find_ticket(lasts);
    UMA_TRY(send(ticket));
    requests_.push_back({std::move(ticket), last_call_, std::move(results)});
    if (!lasts) retire_oldest();
    return UMA_OK;
  }

  // Retires the requests up to that call's, and returns the first failure among them, once. Unless
  // it `waits`, it gives UMA_ERROR_NOT_READY for one that has no answer yet.
  uma_status complete(uma_ticket call, bool waits);
  // Retires every request, and keeps their failures for complete().
  void land() {
    while (!requests_.empty()) retire_oldest();
  }

 private:
  struct Request {
    Ticket ticket;
    uma_ticket call;
    std::vector<MutableBytes> results;
  };
  struct Failed {
    uma_ticket first_call;
    uma_ticket last_call;
    uma_status status;
    std::string sentence;
  };
  // The operations that are gathering for one port.
  struct Batch {
    PortId port;
    std::vector<std::byte> operations;
    std::vector<MutableBytes> results;
    size_t answer_bytes = 0;
  };

  Ticket find_ticket(bool& lasts);
  void retire_oldest();
  uma_status move_pieces(std::span<const uma_piece> pieces, bool writes);
  uma_status move_piece(const uma_piece& piece, bool writes);
  uma_status send(Batch& batch);

  Process& process_;
  Queue queue_;
  uma_ticket last_call_ = 0;
  std::deque<Request> requests_;
  std::deque<Failed> failures_;  // the first of each call, oldest first
  std::vector<Batch> batches_;   // by port; empty between calls
};

}  // namespace uma::lib
