// Freezes a daemon of a standing fabric.
#pragma once

#include <csignal>
#include <fstream>

#include "tests/support/fabric.h"

namespace uma::test {

// Sends SIGSTOP and waits until it has taken hold; the daemon goes on when this ends.
class Stopped {
 public:
  Stopped(const Fabric& fabric, const std::string& daemon) : pid_(fabric.pid(daemon)) {
    kill(pid_, SIGSTOP);
    EXPECT_TRUE(eventually([this] {
      std::string state;
      std::getline(std::ifstream("/proc/" + std::to_string(pid_) + "/stat"), state);
      return state.find(") T ") != std::string::npos;
    }));
  }
  ~Stopped() { kill(pid_, SIGCONT); }

 private:
  pid_t pid_;
};

}  // namespace uma::test
