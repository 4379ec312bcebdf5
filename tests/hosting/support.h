// What the tests of hosting share.
#pragma once

#include <sys/time.h>

#include <csetjmp>
#include <csignal>
#include <set>

#include "tests/faults/attached.h"

namespace uma::test {

inline const Words kTwoNodes = {"--nodes", "2", "--gpus-per-node", "1", "--peer-timeout", "60"};

inline uint64_t peek(const void* word) { return *static_cast<const volatile uint64_t*>(word); }

// Whether every mode can still be allocated, written, read and freed.
inline void expect_fabric_works() {
  for (const unsigned mode : {UMA_DIRECT, UMA_POSTED, UMA_CACHED, UMA_MANAGED}) {
    for (const int device : {0, 1}) {
      const Allocation<uint64_t> memory(device, 4096, mode);
      memory[1000] = 7 + mode;
      check(uma_fence_release());
      EXPECT_EQ(peek(&memory[1000]), 7 + mode);
    }
  }
}

class Handling {
 public:
  Handling(int number, void (*handler)(int), int flags = 0) : number_(number) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    sigaction(number, &action, &old_);
  }
  ~Handling() { sigaction(number_, &old_, nullptr); }

 private:
  int number_;
  struct sigaction old_{};
};

inline void alarm_in(Duration delay, Duration period = {}) {
  const itimerval timer{{period / 1s, period % 1s / 1us}, {delay / 1s, delay % 1s / 1us}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

inline sigjmp_buf way_out;
inline void jump_out(int /*signal*/) { siglongjmp(way_out, 1); }

// True if a handler left `body` by jump_out(). `body` must own nothing.
[[gnu::noinline]] inline bool is_jumped_out_of(const std::function<void()>& body) {
  if (sigsetjmp(way_out, 1) != 0) return true;
  body();
  return false;
}

inline bool times_out(Duration limit, const std::function<void()>& body) {
  const Handling handling(SIGALRM, jump_out);
  const bool jumped = is_jumped_out_of([&] {
    alarm_in(limit);
    body();
  });
  alarm_in({});
  return jumped;
}

// Makes the next uma_init that of one of two ranks.
class AsRank {
 public:
  explicit AsRank(int rank) {
    setenv("UMA_JOB", "hosting", 1);
    setenv("UMA_RANK", std::to_string(rank).c_str(), 1);
    setenv("UMA_SIZE", "2", 1);
  }
  ~AsRank() {
    for (const char* name : {"UMA_JOB", "UMA_RANK", "UMA_SIZE"}) unsetenv(name);
  }
};

}  // namespace uma::test
