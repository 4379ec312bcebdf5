// One attached program, as its node sees it: its rings, its slots and its socket. None is trusted.
#pragma once

#include <bitset>
#include <deque>
#include <optional>

#include "base/failure.h"
#include "base/fd.h"
#include "base/mapping.h"
#include "net/loop/loop.h"
#include "protocol/program/messages.h"

namespace uma::node {

using program::RecordHeader;
using program::RecordKind;
using program::SlotIndex;

struct Identity {
  int pid;
  PortId port;  // its GPU
  ChannelId channel;
  std::string job;
  uint32_t rank;
  uint32_t size;
  uint32_t incarnation;
  uint32_t user;
  std::string channel_name;
};

// A program's text in printable ASCII, for messages.
std::string printable(std::string text);
inline std::string job_label(const Identity& identity) { return printable(identity.job); }

class Program;

// The duty to answer one record, exactly once. It may be copied and kept, and does nothing once the
// program is gone or if the record was posted.
class Completion {
 public:
  Completion() = default;
  Completion(std::weak_ptr<Program> program, SlotIndex slot)
      : program_(std::move(program)), slot_(slot) {}

  // Null once it is gone.
  Program* program() const;
  // The slot's staging block, which the program can change at any time. Empty once it is gone.
  MutableBytes staging() const;

  void succeed(Bytes answer = {}) const;
  void fail(uma_status status, std::string_view sentence) const;
  void fail(const Failure& failure) const { fail(failure.status(), failure.what()); }

 private:
  std::weak_ptr<Program> program_;
  SlotIndex slot_ = program::kNoSlot;
};

class Program : public std::enable_shared_from_this<Program> {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    // Returns false, having done nothing, to be given the record again after resume(). A Failure
    // becomes the record's answer, except that UMA_ERROR_PROTOCOL disconnects the program.
    virtual bool on_record(Program& program, const RecordHeader& header, Bytes body) = 0;
    // No more records follow for now.
    virtual void on_pause(Program& program) = 0;
    // It has given this node up, and none of its records is handled any more.
    virtual void on_abandoned(Program& program) = 0;
    // It has exited, and all that it wrote has been handled. The owner drops it.
    virtual void on_gone(Program& program) = 0;
  };

  Program(Loop& loop, Owner& owner, Identity identity, Fd socket, const Fd& segment, Fd doorbell);

  Loop& loop() const { return loop_; }
  const Identity& identity() const { return identity_; }
  // "rank 3 (pid 77)", for the log.
  std::string name() const;

  // As the program writes them.
  std::span<const program::WaitNote> wait_notes() const { return segment_.waits; }
  bool is_checked() const { return segment_.is_checked != 0; }
  bool is_leaving() const { return segment_.is_leaving != 0; }

  Completion completion(const RecordHeader& header) { return {weak_from_this(), header.slot}; }
  void resume();
  void count_failure() { segment_.failures.fetch_add(1); }
  void set_congested(NodeId destination, bool congested);

  // `done` gets the service thread's answer, or UMA_ERROR_RANK_LOST once the program is gone. A
  // program that is stopped in a debugger takes as long as it likes.
  using OnNoticed = std::function<void(uma_status)>;
  void send_notice(const program::Notice& notice, Fd file, OnNoticed done);

 private:
  friend class Completion;
  struct PendingNotice {
    program::Notice notice;
    Fd file;
    OnNoticed done;
  };

  bool poll();
  size_t drain(RingReader& ring, size_t budget_bytes);
  bool handle(Bytes record);
  bool arm();
  void wake_writers();
  void complete(SlotIndex index, uma_status status, Bytes answer);
  void read_socket();
  void send_notices();
  void disconnect(const std::string& reason);
  void finish();

  Loop& loop_;
  Owner& owner_;
  Identity identity_;
  Fd socket_;
  Fd doorbell_;
  Mapping mapping_;
  program::Segment& segment_;
  std::array<RingReader, program::kRings> rings_;
  std::bitset<program::kSlots> busy_slots_;
  std::deque<PendingNotice> notices_;
  size_t notices_sent_ = 0;
  bool blocked_ = false;  // the oldest record has to wait
  bool closed_ = false;   // what is in the rings is the last
  bool broken_ = false;   // nothing more is read
  bool abandoned_ = false;
  bool gone_ = false;
  size_t bytes_after_close_ = 0;
  Poller poller_;
  Watch socket_watch_;
  Watch doorbell_watch_;
};

// The body of a record that is exactly one struct.
template <Plain T>
T body_as(Bytes body) {
  T value{};
  if (body.size() != sizeof value || !Reader(body).read(value)) {
    throw Failure(UMA_ERROR_PROTOCOL, "a record has the wrong size");
  }
  return value;
}

}  // namespace uma::node
