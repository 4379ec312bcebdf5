// What a worker does while its warps only poll: it yields, then naps, and says what they wait for.
#pragma once

#include <uma/interop.h>

#include "base/spin_policy.h"
#include "ptx/machine/worker.h"

namespace uma::cuda {

class Idling {
 public:
  explicit Idling(ptx::Worker& worker) : worker_(worker) {}
  Idling(const Idling&) = delete;
  Idling& operator=(const Idling&) = delete;
  ~Idling() { end(); }

  // After each run in which nothing got done. Warps that count get half of the time. Throws a Fault
  // if the GPU's own node is gone.
  void pause(bool counts);
  // After any other.
  void go_on();

 private:
  void note_wait(TimePoint now);
  void end();
  void tell(TimePoint now);

  ptx::Worker& worker_;
  TimePoint since_;        // nothing has got done
  TimePoint noted_since_;  // some warp has waited
  int yields_ = 0;
  TimePoint next_nap_;
  TimePoint next_note_;
  std::array<uma_wait_note*, 6> notes_{};
};

}  // namespace uma::cuda
