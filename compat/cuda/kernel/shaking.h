// Runs a kernel under `uma run --shake`: on one worker, which takes turns with the job's other
// GPUs.
#pragma once

#include "protocol/check/scheduler.h"
#include "ptx/machine/shaken_worker.h"

namespace uma::cuda {

// Lasts as long as the kernel.
class Shaking {
 public:
  Shaking(check::Scheduler& scheduler, ptx::Grid& grid, ptx::Memory& memory)
      : turn_(scheduler),
        stores_(memory, turn_.seed, [&scheduler] { scheduler.give_way(); }),
        worker_(grid, stores_, turn_.seed) {}

  ptx::Worker& worker() { return worker_; }

  // Between two runs of the worker. `pause` is called in any case.
  template <class Pause>
  void let_others_run(ptx::Worker::State state, const Pause& pause) {
    const bool has_worked = state == ptx::Worker::State::kWorking;
    if (!has_worked) turn_.scheduler.look_failed();
    pause();
    has_worked ? turn_.scheduler.step() : turn_.scheduler.resume();
  }

 private:
  struct Turn {
    explicit Turn(check::Scheduler& its_scheduler)
        : scheduler(its_scheduler), seed(scheduler.begin_kernel()) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { scheduler.end_kernel(); }

    check::Scheduler& scheduler;
    const uint64_t seed;
  };

  Turn turn_;
  ptx::LateStores stores_;
  ptx::ShakenWorker worker_;
};

}  // namespace uma::cuda
