// Makes SIGTERM and SIGINT stop a loop, for as long as it lives. A process has one at a time.
#pragma once

#include <array>
#include <csignal>

#include "net/loop/loop.h"

namespace uma {

class StopSignals {
 public:
  explicit StopSignals(Loop& loop);
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

 private:
  static constexpr std::array kSignals = {SIGTERM, SIGINT};

  Watch watch_;
  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace uma
