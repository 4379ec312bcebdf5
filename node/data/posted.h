// One program's posted writes that have not landed, and the quiets that wait for them.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <map>

#include "node/core/program.h"
#include "node/data/write_failures.h"
#include "protocol/semantic/requester.h"

namespace uma::node {

// Each quiet closes a wave, so threads that go on posting cannot keep it waiting.
class Posted : public std::enable_shared_from_this<Posted> {
 public:
  explicit Posted(Program& program) : program_(program.weak_from_this()) {}

  // Counts one request in. The result counts it out, and is called once.
  Requester::OnAnswer add(program::QueueId queue, NodeId destination);
  // Whether a queue's write to that node is to be dropped, because one has timed out and no quiet
  // has said so yet. It would wait just as long, and might land without what it was meant to
  // follow. The quiet that covers it then fails too.
  bool drops(program::QueueId queue, NodeId destination);
  void quiet(program::QueueId queue, const program::QuietRecord& record, Completion completion);
  // It goes on changing for as long as this lasts.
  std::shared_ptr<const WriteFailures> failures() const { return failures_; }

 private:
  struct Quiet {
    program::QueueId queue;
    program::QuietRecord record;
    Completion completion;
    uint64_t wave;        // the last that it covers
    size_t own_requests;  // its queue's, that have not landed
  };
  struct Wave {
    size_t requests = 0;
    std::optional<Quiet> quiet;  // that waits for every queue
  };

  uint64_t open_wave() const { return first_wave_ + waves_.size() - 1; }
  void note_failure(program::QueueId queue, uint64_t wave, NodeId destination, Failure failure);
  void count_out(program::QueueId queue, uint64_t wave);
  void answer(const Quiet& quiet);
  void settle();

  std::weak_ptr<Program> program_;
  std::deque<Wave> waves_{1};  // all but the last are closed
  uint64_t first_wave_ = 0;
  boost::unordered_flat_map<program::QueueId, size_t> in_flight_;
  std::multimap<program::QueueId, Quiet> queue_quiets_;  // that wait for their own queue only
  std::shared_ptr<WriteFailures> failures_ = std::make_shared<WriteFailures>();
};

}  // namespace uma::node
