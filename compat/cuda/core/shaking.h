// Tells the schedule of `uma run --shake` when a stream, or a thread that waits for one, can go on.
// Without that option, these do nothing.
//
// A queue's thread waits for the count 0, and others for a count of finished tasks.
#pragma once

#include <functional>
#include <future>

#include "base/split_mix.h"
#include "protocol/check/scheduler.h"

namespace uma::cuda::api {

inline uint64_t shaken_key(const void* queue, uint64_t count) {
  return split_mix(reinterpret_cast<uintptr_t>(queue)) + count;
}

inline void step_shaken() {
  if (auto* scheduler = uma_scheduler()) scheduler->step();
}
inline void sleep_shaken(const void* queue, uint64_t count) {
  if (auto* scheduler = uma_scheduler()) scheduler->sleep(shaken_key(queue, count));
}
inline void wake_shaken(const void* queue, uint64_t count) {
  if (auto* scheduler = uma_scheduler()) scheduler->wake(shaken_key(queue, count));
}

class ShakenWait {
 public:
  ShakenWait(const void* queue, uint64_t count, bool is_over) {
    if (!is_over) sleep_shaken(queue, count);
  }
  ShakenWait(const ShakenWait&) = delete;
  ShakenWait& operator=(const ShakenWait&) = delete;
  ~ShakenWait() {
    if (auto* scheduler = uma_scheduler()) scheduler->resume();
  }
};

// A thread's priority follows from the order in which threads join the schedule, so this waits for
// that.
inline void start_shaken(void (*start)(std::function<void()>), const void* queue,
                         std::function<void()> body) {
  if (uma_scheduler() == nullptr) return start(std::move(body));
  const auto joined = std::make_shared<std::promise<void>>();
  start([joined, queue, serve = std::move(body)] {
    sleep_shaken(queue, 0);
    joined->set_value();
    serve();
  });
  joined->get_future().wait();
}

}  // namespace uma::cuda::api
