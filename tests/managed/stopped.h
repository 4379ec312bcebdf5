// A program that is stopped, as in a debugger, while it maps a managed block.
#pragma once

#include <csignal>

#include "tests/faults/attached.h"
#include "tests/managed/support.h"

namespace uma::test {

// It has stored 1 in the word, and is killed when this ends.
struct StoppedWriter {
  StoppedWriter(const Fabric& fabric, int device, uint64_t& word) : pid(fork()) {
    if (pid == 0) {
      aim_at(fabric.dir(), device);
      if (uma_init() == UMA_OK) store(word, 1);
      raise(SIGSTOP);
      _exit(0);
    }
    EXPECT_EQ(waitpid(pid, nullptr, WUNTRACED), pid);
  }
  StoppedWriter(const StoppedWriter&) = delete;
  StoppedWriter& operator=(const StoppedWriter&) = delete;
  ~StoppedWriter() {
    if (pid <= 0) return;
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }

  const pid_t pid;
};

}  // namespace uma::test
