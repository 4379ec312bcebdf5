// What `uma run --check` is told of streams, and of the host memory that libuma does not see.
//
// Without --check, each of these does nothing.
#pragma once

#include "compat/cuda/core/address_map.h"
#include "compat/cuda/kernel/checker.h"

namespace uma::cuda::api {

// The keys of one task's two edges. The second may be observed for as long as a marker holds it, so
// a wait is ordered after the work that it names, and not after more that happens to be done.
struct TaskKeys {
  char queued = 0;
  char done = 0;
};

// For this thread's agent. A key stands for its last signal alone.
void signal_key(uint64_t key, check::Space space = check::Space::kHost);
void observe_key(uint64_t key, check::Space space = check::Space::kHost, unsigned flags = 0);

// The agent that does one queue's work.
class QueueAgent {
 public:
  QueueAgent() = default;
  QueueAgent(const QueueAgent&) = delete;
  QueueAgent& operator=(const QueueAgent&) = delete;
  ~QueueAgent();

  // A branch of a graph may work for several GPUs in turn.
  check::Role role_on(const Device& device, const check::Stack& origin);

 private:
  check::Agent agent_;
  const Device* device_ = nullptr;
};

// Gives pinned or registered memory its bounds, for as long as the range is held.
void record_host_memory(Range& range);
// Unless libuma logs it, or the memory is pageable. `event` lacks only where it is.
void record_host_access(const Range* range, const void* pointer, size_t bytes, check::Event event);
// Of an allocation of libuma's.
void record_name(const void* memory, const std::string& name);
void record_heap(const void* memory, size_t bytes);

}  // namespace uma::cuda::api
