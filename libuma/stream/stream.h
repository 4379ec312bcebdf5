// Work that runs in order on a thread of its own, and the marks that events leave in it.
#pragma once

#include <uma/stream.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <string>

#include "libuma/device/queued_work.h"
#include "libuma/port/edges.h"

namespace uma::lib {

// No signal ends a wait for another thread, so it looks this often.
inline constexpr Duration kSafePointInterval = 20ms;

inline constexpr const char* kThreadEnded =
    "a kernel's thread was cancelled, or called pthread_exit";

// A status with its sentence, on its way to another thread.
struct Result {
  // Takes the sentence that this thread recorded with `status`.
  static Result of(uma_status status) { return {status, status != UMA_OK ? last_sentence() : ""}; }
  // Records it on this thread.
  uma_status report() const {
    return status == UMA_OK ? UMA_OK : fail(status, "%s", sentence.c_str());
  }

  uma_status status = UMA_OK;
  std::string sentence;
};

// How and when a stream got to a point in its work.
struct Arrival {
  Result result;
  TimePoint time;
  std::shared_ptr<const void> key;  // of the edge from that work
};
using Mark = std::shared_future<Arrival>;

// Waits for it with safe points.
template <class Future>
void await_interruptibly(const Future& future) {
  while (future.wait_for(kSafePointInterval) != std::future_status::ready) safe_point();
}

class Stream {
 public:
  Stream(Process& process, const Device& device);
  // Runs what is queued first.
  ~Stream();

  // Skipped if earlier work has failed.
  void add(Use use, std::function<uma_status()> work);
  Mark mark();
  uma_status synchronize();
  bool idle() const { return unfinished_work_ == 0; }

  Process& process() const { return process_; }
  // Every thread that does its work is lent this.
  Queue& queue() { return queue_; }
  const check::Agent& agent() const { return agent_.get(); }

 private:
  // Throws a Failure in a thread that does its work, and so must not wait for it.
  void forbid_own_kernel() const;
  // Is given the stream's failure so far, and may set it.
  using Step = std::function<void(Result&)>;
  void push(Step step);
  void run(Result result);

  Process& process_;
  QueuedWork& queued_;
  Queue queue_;
  StreamAgent agent_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Step> steps_;  // each one's address is the key of the edge from its caller
  std::atomic<size_t> unfinished_work_{0};
  bool closing_ = false;
  std::thread thread_;
};

// As Stream::add, by the program's handle.
uma_status add_to_stream(uma_stream stream, Use use, std::function<uma_status()> work);

// Lets the process's streams run dry, while all that their work may use is still there.
void finish_streams(Process& process);

}  // namespace uma::lib
