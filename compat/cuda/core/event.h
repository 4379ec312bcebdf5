// Events, within a process and between the processes of a node.
#pragma once

#include <uma/memory.h>

#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

class Event : public Object, public std::enable_shared_from_this<Event> {
 public:
  static constexpr char kWhat[] = "an event";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  // `shared` is another process's event, or null.
  Event(ContextPointer where, unsigned event_flags, const uma_handle* shared = nullptr);
  ~Event() override;

  // In a capture, an external record or wait is a node, and any other is only a dependency.
  void record(Stream& stream, bool is_external);
  void hold_back(Stream& stream, bool is_external);
  WorkPointer make_record(ContextPointer where);
  WorkPointer make_wait(ContextPointer where);

  bool is_done();
  void synchronize();
  // Empty while it is not done.
  std::optional<TimePoint> time();
  uma_handle share() const;

  const ContextPointer context;
  const unsigned flags;

 private:
  class Record;
  class Wait;

  // An interprocess event is these, in the node's host memory.
  struct Counters {
    uint64_t recorded;
    uint64_t completed;
    uint64_t first_skipped;  // or 0
    uint64_t recorder;       // the mark of the last process to record it
  };

  std::shared_ptr<const Stamp> latest();
  uint64_t key_of_record(uint64_t count) const;
  uint64_t count_records() const;
  bool are_records_done(uint64_t count) const;
  void skip_if_abandoned(uint64_t count) const;
  void check_not_skipped(uint64_t count) const;
  void await_records(uint64_t count, const Context& waiter) const;

  Counters* counters_ = nullptr;
  // Under order_mutex().
  std::shared_ptr<Stamp> stamp_;
  std::shared_ptr<Capture> capture_;  // if the latest record was in one
  std::vector<CUgraphNode> frontier_;
};

}  // namespace uma::cuda::api
