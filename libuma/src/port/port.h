// The data path to this process's node: records out, answers back.
//
// All of it may run in a signal handler. Bytes handed to it are never remote memory.
#pragma once

#include <initializer_list>

#include "base/clock.h"
#include "base/fd.h"
#include "base/mapping.h"
#include "libuma/src/lock.h"
#include "protocol/program/records.h"

namespace uma::lib {

using program::RecordKind;
using Parts = std::initializer_list<Bytes>;

class Call;

class Port {
 public:
  // While one exists, this thread's records take the nested ring. A signal handler may have
  // interrupted the main ring's holder, so a thread that handlers wait for must not need that ring.
  class Aside {
   public:
    Aside();
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside();

   private:
    bool before_;
  };

  Port(Mapping segment, Fd doorbell, PortId gpu, Duration peer_timeout);

  // Sends operations that have no answer, once that node has room. The next quiet() covers them.
  uma_status post(NodeId destination, Parts operations);
  uma_status fence() { return send(RecordKind::kFence, program::kNoSlot, {}); }
  // Sends a record, waits, and copies its answer, which has exactly this size.
  uma_status call(RecordKind kind, Parts body, MutableBytes answer = {});
  // Waits until all that was posted has landed. Costs nothing if nothing was.
  uma_status quiet();
  // The same, but a write that failed is left for the next quiet() to return.
  void drain();

  // Says that a record with an answer has left posted writes behind.
  void note_posted() { posted_otherwise_.fetch_add(1); }

  std::span<program::WaitNote> wait_notes() { return segment_.waits; }

  // Fails every call, now and later.
  void mark_lost();
  // UMA_OK until then.
  uma_status check() const { return lost_.load(std::memory_order_relaxed) ? lost() : UMA_OK; }

 private:
  friend class Call;

  struct Ring {
    Lock lock;
    RingWriter writer;
  };

  program::SlotIndex take_slot();
  program::SlotIndex try_take_slot(program::SlotIndex among);
  void give_back(program::SlotIndex slot);
  uma_status send(RecordKind kind, program::SlotIndex slot, Parts body);
  uma_status send_nested(RecordKind kind, program::SlotIndex slot, Parts body);
  uma_status write(RingWriter& writer, RecordKind kind, program::SlotIndex slot, Parts body);
  template <class Ready, class Arm>
  uma_status wait_for_pulse(Ready ready, Arm arm);
  bool wait(const Call& call, TimePoint deadline);
  void nap(std::atomic<uint32_t>& word, uint32_t value, Duration limit);
  uma_status lost() const;

  Mapping mapping_;
  program::Segment& segment_;
  Fd doorbell_;
  NodeId node_;
  unsigned gpu_;
  Duration peer_timeout_;
  std::array<Ring, program::kRings> rings_;
  std::array<std::atomic<uint64_t>, program::kSlots / 64> taken_slots_{};
  std::atomic<uint32_t> slots_wanted_{0};  // a futex: 1 while a thread may sleep for want of one
  std::atomic<uint64_t> posted_{0};        // to the main ring, under its lock
  std::atomic<uint64_t> posted_otherwise_{0};
  std::atomic<uint64_t> quieted_{0};
  std::atomic<bool> lost_{false};
};

// A completion slot, for records that overlap or use its staging block. It may be sent many times.
class Call {
 public:
  Call() = default;
  // Waits for a slot if other threads hold them all. Take more than one only with spare().
  explicit Call(Port& port) : port_(&port), slot_(port.take_slot()) {}
  // An empty Call if half of the slots are taken, so that pipelines cannot starve anyone.
  static Call spare(Port& port);
  Call(Call&& other) noexcept { *this = std::move(other); }
  Call& operator=(Call&& other) noexcept;
  // Waits for a record in flight, since the node will still write to the slot.
  ~Call();

  explicit operator bool() const { return port_ != nullptr; }
  // program::kStagingBytes shared with the node, which it may read and write until it answers.
  MutableBytes staging() const { return port_->segment_.staging[slot_]; }

  uma_status send(RecordKind kind, Parts body);
  bool in_flight() const { return in_flight_; }
  // Whether wait() would return at once.
  bool ready() const;
  // Waits until ready(), or for this long.
  bool wait_for(Duration limit);
  // For as long as the node lives. A failure's sentence becomes uma_last_error().
  uma_status wait();
  Bytes answer() const { return port_->segment_.answer(slot_, answer_bytes_); }
  // Waits, and copies the answer, which has exactly this size.
  uma_status finish(MutableBytes answer);

 private:
  friend class Port;

  Port* port_ = nullptr;
  program::SlotIndex slot_ = program::kNoSlot;
  bool in_flight_ = false;
  RecordKind kind_{};
  uint64_t subject_ = 0;  // the record's first word
  size_t answer_bytes_ = 0;
};

}  // namespace uma::lib
