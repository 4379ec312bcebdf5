// One program's posted writes that have failed, and which of its queues must hear of each.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/failure.h"
#include "protocol/program/records.h"

namespace uma::node {

// A failure goes, once, to the queue whose write it was. A host thread's also goes to the first
// other host thread that asks before it, since threads often leave their fences to one of them.
class WriteFailures {
 public:
  // Beyond this many, the oldest is forgotten: if possible, one that a queue has heard of.
  static constexpr size_t kMaxKept = 4096;

  // Keeps a queue's first failure in each wave, and returns true for that one.
  bool note(program::QueueId queue, uint64_t wave, NodeId destination, Failure failure);
  // Whether a write to that node has timed out, of which `queue` would be the first to hear.
  bool timed_out(program::QueueId queue, NodeId destination) const;
  // What `queue` has to hear of, among the writes of waves up to `wave`.
  std::optional<Failure> take(program::QueueId queue, uint64_t wave,
                              const program::QuietRecord& quiet);

  struct Uncollected {
    std::string sentence;
    TimePoint time;
    bool drops_later_writes;
  };
  // For each node, the first failure there of which no queue has heard.
  std::vector<Uncollected> uncollected() const;

 private:
  struct Failed {
    program::QueueId queue;
    uint64_t wave;
    TimePoint time;
    NodeId destination;
    Failure failure;
    std::vector<NodeId> timed_out;
    std::vector<program::QueueId> told;

    bool is_untold() const { return told.empty(); }
    bool concerns(program::QueueId asker, const program::QuietRecord& quiet) const;
  };

  std::deque<Failed> failed_;
  bool may_drop_ = false;  // spares each posted packet a search
};

}  // namespace uma::node
