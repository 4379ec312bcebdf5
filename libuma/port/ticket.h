// The claim on one request's answer. Safe in a signal handler.
#pragma once

#include "libuma/port/port.h"

namespace uma::lib {

// It owns a slot, and may be submitted again once it has been waited for.
class Ticket {
 public:
  Ticket() = default;
  // Empty for kNoSlot.
  Ticket(Port& port, program::SlotIndex slot)
      : port_(slot != program::kNoSlot ? &port : nullptr), slot_(slot) {}
  Ticket(Ticket&& other) noexcept { swap(other); }
  Ticket& operator=(Ticket&& other) noexcept {
    swap(other);
    return *this;
  }
  // Waits for a request in flight, since the node will still write to the slot. If the call is
  // being abandoned, it leaves that to the port.
  ~Ticket() {
    if (port_ != nullptr) give_back();
  }

  explicit operator bool() const { return port_ != nullptr; }
  // program::kStagingBytes shared with the node, which it may read and write until it answers.
  MutableBytes staging() const { return port_->segment().staging[slot_]; }

  // Of the record that it was last submitted for.
  RecordKind kind() const { return kind_; }
  uint64_t subject() const { return subject_; }

  // Whether wait() would return at once.
  bool ready() const;
  // Waits until ready(), or for this long.
  bool wait_for(Duration limit);
  // The same with safe points, for an answer that depends on what other programs do. It posts no
  // wait note, since it is one part of a longer wait.
  bool wait_interruptibly(Duration limit);
  // Empties it without waiting.
  void abandon();
  // For as long as the node lives. A failure's sentence becomes uma_last_error().
  uma_status wait();
  Bytes answer() const { return port_->segment().answer(slot_, answer_bytes_); }
  // Waits, and fails unless the answer has this size.
  uma_status wait_for_answer_of(size_t bytes);
  // The same, and copies the answer.
  uma_status finish(MutableBytes answer);

 private:
  friend class Queue;

  program::Slot& slot() const { return port_->segment().slots[slot_]; }
  void swap(Ticket& other) noexcept;
  void give_back();

  Port* port_ = nullptr;
  uint64_t subject_ = 0;  // the record's first word
  uint32_t answer_bytes_ = 0;
  program::SlotIndex slot_ = program::kNoSlot;
  RecordKind kind_{};
  bool in_flight_ = false;
};

}  // namespace uma::lib
