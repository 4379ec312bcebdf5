// Asks the manager for the fabric's state again and again, and keeps the history.
#pragma once

#include <optional>

#include "tools/launch/manager.h"
#include "tools/report/recording.h"
#include "tools/watch/basis.h"
#include "tools/watch/trace.h"

namespace uma::tools {

// It outlasts the manager, and then keeps what it saw last.
class Recorder {
 public:
  // Throws a Failure if the manager does not answer now.
  Recorder(Loop& loop, const Manager& manager, std::string title, bool traces);

  const Recording& finish();
  Trace& trace() { return trace_; }

 private:
  // One question, asked at intervals.
  struct Poll {
    Poll(Loop& loop, const std::function<void()>& ask) : timer(loop, ask) {}

    Timer timer;
    bool in_flight = false;
  };

  template <class M>
  void ask(Poll& poll, const M& message, void (Recorder::*take)(const typename M::Result&));
  void ask_status();
  void ask_spans();
  void take_status(const Json& status);
  Recording::Sample next_sample(const Snapshot& snapshot, const Basis& basis);
  void take_spans(const messages::GetSpans::Result& answers);
  void note(const Json& fault);
  void note_manager(const char* kind, const char* sentence);

  Loop& loop_;
  bool traces_;
  Recording recording_;
  Trace trace_;
  Json baseline_;
  std::optional<Snapshot> last_;
  Basis basis_;
  // The manager's own sums: the last, and the highest of each.
  Recording::Sample sums_;
  Recording::Sample highest_;
  std::map<std::pair<uint64_t, std::string>, Json> faults_;  // by time and sentence
  messages::GetSpans spans_request_;
  Duration interval_ = 50ms;
  uint64_t spacing_us_ = 0;  // the least between two samples
  bool manager_away_ = false;
  bool finishing_ = false;
  Poll status_poll_;
  Poll spans_poll_;
  std::unique_ptr<control::Client> client_;
};

}  // namespace uma::tools
