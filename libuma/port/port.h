// The data path to this process's node: records out through the rings, answers back in slots.
//
// Requests come here through a Queue. All of it may run in a signal handler, and bytes handed to it
// are never remote memory.
#pragma once

#include <bitset>
#include <memory>

#include "base/clock.h"
#include "base/mapping.h"
#include "libuma/port/observer.h"
#include "libuma/port/slots.h"
#include "libuma/support/kept_fd.h"
#include "libuma/support/lock.h"

namespace uma::lib {

// Chooses the ring for this thread's records while it lives. A signal handler may have interrupted
// the main ring's holder, so a thread that handlers wait for must use the nested one.
class RingScope {
 public:
  explicit RingScope(program::RingIndex ring);
  RingScope(const RingScope&) = delete;
  RingScope& operator=(const RingScope&) = delete;
  ~RingScope();

 private:
  bool was_nested_;
};

class Port {
 public:
  // `home` is the GPU that the process attached as.
  Port(Mapping segment, KeptFd doorbell, PortId home, uint32_t generation, Duration peer_timeout);

  PortId home() const { return home_; }
  // Tells this port from those of the process's other attachments.
  uint32_t generation() const { return generation_; }
  program::Segment& segment() const { return segment_; }
  Slots& slots() { return slots_; }

  Observer& observer() const { return *observer_; }
  // Before a second thread uses the port.
  void set_observer(std::unique_ptr<Observer> observer) {
    observer_ = std::move(observer);
    segment_.is_checked = observer_->sees_accesses() ? 1 : 0;
  }

  program::QueueId new_queue_id(bool for_host_thread);

  uma_status send(Origin origin, RecordKind kind, program::SlotIndex slot, Parts body);
  // Sends operations that have no answer, once that node has room for them.
  uma_status post(Origin origin, NodeId destination, Parts operations);
  // False at the deadline. True once the slot is done, or the node is lost. `subject` is the
  // record's first word. If it `may_give_up`, the wait has safe points.
  bool await_answer(program::SlotIndex slot, RecordKind kind, uint64_t subject, TimePoint deadline,
                    bool may_give_up = false);
  // Takes over a slot whose answer nobody will wait for, and gives it back once that has come.
  void adopt(program::SlotIndex slot);

  // Says that a record with an answer, or one that is held back, has left posted writes behind.
  void note_posted() { posted_otherwise_.fetch_add(1); }
  // How many records have been posted, and how many of those are known to have landed.
  uint64_t posted() const { return posted_.load() + posted_otherwise_.load(); }
  uint64_t landed() const { return landed_.load(); }
  void note_landed(uint64_t posted);

  // Fails every request, now and later.
  void mark_lost();
  // The same, because a raw system call has closed one of libuma's descriptors.
  void mark_closed();
  // In a forked child.
  void close_files() { doorbell_.close(); }
  bool is_lost() const { return lost_.load(std::memory_order_relaxed); }
  // UMA_OK until then.
  uma_status check() const { return is_lost() ? fail_lost() : UMA_OK; }
  uma_status fail_lost() const;

 private:
  struct Ring {
    Lock lock;
    RingWriter writer;
  };

  template <class MayGo>
  bool try_send(const program::RecordHeader& header, Parts body, MayGo may_go, uma_status& status);
  uma_status send_nested(const program::RecordHeader& header, Parts body);
  uma_status write(RingWriter& writer, const program::RecordHeader& header, Parts body);
  template <class Ready>
  bool spin(Ready ready);
  template <class Ready, class Arm>
  uma_status await_pulse(Ready ready, Arm arm);
  void wake_node();
  void nap(std::atomic<uint32_t>& word, uint32_t value, Duration limit);

  Mapping mapping_;
  program::Segment& segment_;
  KeptFd doorbell_;
  const PortId home_;
  const uint32_t generation_;
  const Duration peer_timeout_;
  const unsigned max_spinners_;
  std::unique_ptr<Observer> observer_ = std::make_unique<Observer>();
  std::array<Ring, program::kRings> rings_;
  Slots slots_;
  std::atomic<uint32_t> queues_made_{0};
  std::atomic<unsigned> spinners_{0};
  std::atomic<uint64_t> posted_{0};  // to the main ring, under its lock
  std::atomic<uint64_t> posted_otherwise_{0};
  std::atomic<uint64_t> landed_{0};
  std::atomic<bool> lost_{false};
  std::atomic<bool> closed_{false};
  Lock orphans_lock_;
  std::bitset<program::kSlots> orphans_;
};

}  // namespace uma::lib
