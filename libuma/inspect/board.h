// What the processes of a shaken job on one host know of each other's agents, and their budget for
// holds. It has no lock, since any process may be stopped or killed at any time. All zeros is
// empty.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "base/clock.h"

namespace uma::lib::inspect {

// Only the agent's own thread writes it, but for waking it and for taking it from a dead thread.
struct alignas(64) Agent {
  enum State : uint32_t {
    kRunning,   // in the program's own code, where it may be blocked in any way
    kBusy,      // it will go on, even if it sleeps now
    kBlocking,  // in a call that may wait for other ranks
    kAsleep,    // until `key` is woken
  };

  std::atomic<int> thread;  // 0 if the place is free
  std::atomic<State> state;
  std::atomic<uint64_t> priority;  // 0 until it has one
  std::atomic<uint64_t> key;
  std::atomic<TimePoint> active;  // its last sign of life, or when it began to block
  std::atomic<TimePoint> looked;  // when its last failed look began
};

// Counts the time during which any agent is held. All holds so far stay within the allowance and
// a share of the job's time.
class HoldBudget {
 public:
  static constexpr Duration kAllowance = 1s;
  static constexpr int kShare = 8;
  static constexpr Duration kLongestHold = 250ms;

  bool is_open(TimePoint now) const { return now >= reopens_.load(); }
  // Overlapping holds count once. A spent budget closes until it has earned a whole hold, since
  // many that are cut short overturn nothing.
  void charge(TimePoint from, TimePoint to);
  Duration spent() const { return Duration(spent_.load()); }

 private:
  std::atomic<TimePoint> first_;
  std::atomic<TimePoint> charged_;
  std::atomic<TimePoint> reopens_;
  std::atomic<Duration::rep> spent_;
};

struct Board {
  static constexpr uint32_t kMaxAgents = 1024;

  // It is never unmapped. If the file cannot be had, the process has a board to itself. Throws a
  // Failure.
  static Board& open(const char* path);

  // Null if the board is full.
  Agent* join(int thread);
  void leave(Agent& agent);
  std::span<Agent> agents() { return std::span(places).first(std::min(used.load(), kMaxAgents)); }

  HoldBudget budget;
  std::atomic<uint32_t> processes;
  std::atomic<uint32_t> used;
  std::atomic<uint32_t> nudges;    // a futex, on which pollers nap
  std::atomic<uint32_t> baton;     // 1 more than the index of the agent whose kernel runs, or 0
  std::atomic<TimePoint> changed;  // an earlier look says nothing
  // A posted write has gone ahead of others, which follow at this time.
  std::atomic<TimePoint> pause_ends;
  std::atomic<int> pausing_process;
  std::array<Agent, kMaxAgents> places;
};

// What Linux says of a thread of any process.
enum class ThreadState { kGoing, kBlocked, kGone };
// A sleep for a fixed time counts as going. It changes errno.
ThreadState look_at_thread(int thread);

}  // namespace uma::lib::inspect
