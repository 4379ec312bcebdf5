// This library's way into the recording of `uma run --check`.
#pragma once

#include "protocol/check/recorder.h"

namespace uma::cuda {

// Null without --check. It never changes, since kernels are decoded to suit it. Call it only after
// uma_init.
inline check::Recorder* checker() {
  static check::Recorder* const recorder = uma_recorder();
  return recorder;
}

// Changes what libuma logs of this thread's accesses and allocations, for as long as it lasts.
class LoggedAs {
 public:
  struct Nothing {};

  explicit LoggedAs(unsigned flags) : LoggedAs() {
    if (role_ != nullptr) role_->flags |= flags;
  }
  explicit LoggedAs(Nothing /*unused*/) : LoggedAs() {
    if (role_ != nullptr) role_->is_unlogged = true;
  }
  explicit LoggedAs(const check::Role& role) : LoggedAs() {
    if (role_ != nullptr) *role_ = role;
  }
  LoggedAs(const LoggedAs&) = delete;
  LoggedAs& operator=(const LoggedAs&) = delete;
  ~LoggedAs() {
    if (role_ != nullptr) *role_ = before_;
  }

 private:
  LoggedAs() {
    if (checker() != nullptr) before_ = *(role_ = &checker()->role());
  }

  check::Role* role_ = nullptr;
  check::Role before_;
};

}  // namespace uma::cuda
