// Work that runs in order on a thread of its own, and points in that order to wait for.
#pragma once

#include <functional>

#include "base/clock.h"
#include "compat/cuda/core/context.h"
#include "compat/cuda/core/recording.h"

namespace uma::cuda::api {

class WorkQueue;
struct Task;

// A thread that neither takes the program's signals nor keeps the process alive.
void start_thread(std::function<void()> body);

// Guards the order of all streams, events, captures and graphs. Nothing waits while holding it.
std::mutex& order_mutex();

// The moment when a queue has done its first `count` tasks. With no queue, it has been reached.
struct Marker {
  std::shared_ptr<WorkQueue> queue;
  uint64_t count = 0;
  std::shared_ptr<const TaskKeys> keys{};  // under --check; without them, a wait orders nothing

  bool is_reached() const;
  // The same, for a caller that will act on the answer. It then comes after that work, as after a
  // wait.
  bool poll() const;
  // `waiter` is for `uma status --waits`; by default it is this thread's call.
  void wait(const char* waiter = nullptr, const std::atomic<bool>* give_up = nullptr) const;
  void wait_until(TimePoint deadline) const;
};

// A host function that waited for a stream might be waiting for itself.
void forbid_waiting_in_host_function();

// Something that a stream or a graph does. A graph runs it many times. This base does nothing.
class Work {
 public:
  Work(ContextPointer where, cudaGraphNodeType node_type, bool runs = true)
      : context(std::move(where)),
        type(node_type),
        has_body(runs),
        origin(runs && checker() != nullptr ? checker()->caller() : check::Stack{}) {}
  virtual ~Work() = default;

  // On the thread that queues it, under order_mutex().
  virtual void queued(Task& /*task*/) {}
  // As the context's GPU. An Error becomes the sticky one.
  virtual void run(uint64_t /*token*/) {}
  // In place of run(), once the context is stopping.
  virtual void skip(uint64_t /*token*/) {}
  // Follows "which is at".
  virtual std::string what() const { return "a wait for an event"; }

  const ContextPointer context;
  const cudaGraphNodeType type;
  const bool has_body;
  const check::Stack origin;  // of the program's call
};
using WorkPointer = std::shared_ptr<Work>;

// It only orders other work, and keeps `held` alive.
WorkPointer make_empty_work(ContextPointer context, std::shared_ptr<const void> held = nullptr,
                            cudaGraphNodeType type = cudaGraphNodeTypeEmpty);

// One record of an event.
struct Stamp {
  Marker marker;
  TimePoint time{};  // valid once the marker is reached
};

struct Task {
  WorkPointer work;
  std::vector<Marker> after{};
  uint64_t token = 0;
  std::shared_ptr<Stamp> stamp{};
  std::shared_ptr<const TaskKeys> keys{};
};

class WorkQueue : public std::enable_shared_from_this<WorkQueue> {
 public:
  static constexpr uint64_t kMaxDepth = 4096;

  explicit WorkQueue(std::string name) : name_(std::move(name)) {}

  // These are called under order_mutex(). The thread starts with the first task that needs it.
  Marker push(Task task);
  Marker tail() { return {shared_from_this(), pushed_, last_keys_}; }
  // The thread ends when it has run out of tasks.
  void close();

  // For whoever has pushed that marker, without the lock.
  static void wait_for_room(const Marker& pushed);
  const std::string& name() const { return name_; }

 private:
  friend Marker;

  void have_thread();
  void serve();
  bool take(Task& task);
  void perform(Task& task);
  void sleep_until_done(uint64_t count, Duration limit);
  std::string describe();

  const std::string name_;
  std::mutex mutex_;
  std::deque<Task> tasks_;
  const Work* current_ = nullptr;
  bool has_thread_ = false;
  bool is_closed_ = false;
  bool is_asleep_ = false;

  QueueAgent agent_;
  std::shared_ptr<const TaskKeys> last_keys_;

  uint64_t pushed_ = 0;
  std::atomic<uint64_t> done_{0};
  std::atomic<uint64_t> wake_at_{UINT64_MAX};  // the least count that a sleeper waits for
  std::atomic<uint32_t> arrivals_{0};
  std::atomic<uint32_t> wake_ups_{0};
};

}  // namespace uma::cuda::api
