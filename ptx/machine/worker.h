// Runs a part of a grid on one thread of the host.
//
// It starts with one cluster, whose registers stay in the CPU's cache. It admits more when none of
// its warps can go on: they may be waiting for a later block, or for loads that are better sent
// together.
#pragma once

#include "ptx/machine/busy_wait.h"
#include "ptx/machine/grid.h"
#include "ptx/machine/turn.h"

namespace uma::ptx {

class Worker {
 public:
  enum class State : uint8_t {
    kWorking,
    kIdle,      // its warps are only polling, so the caller may nap
    kCounting,  // the same, but in loops that can also end by themselves, so they need time
    kDone,      // and its writes have landed
  };

  Worker(Grid& grid, Memory& memory) : grid_(grid), core_(grid.launch, memory, grid.workspace) {}
  virtual ~Worker() = default;

  // Works for a short while. Throws a Fault, after which it must not be run again.
  State run();
  // Says where it was, for a failure that has jumped out of run().
  Fault locate(Fault fault) const;

  // When the first sleeping warp wakes; kNever if none sleeps.
  TimePoint next_wake() const;
  // Whether there are waits to describe, though it is State::kWorking.
  bool may_be_waiting() const { return busy_wait_.verdict() != BusyWait::Verdict::kNone; }
  // Sentences that follow "waits", one for each place at which warps do, up to `most`.
  std::vector<std::string> describe_waits(size_t most);

 protected:
  // How many warps ended their turn in each way.
  struct Round {
    uint32_t worked = 0;
    uint32_t polling = 0;
    uint32_t parked = 0;
  };

  virtual State work();
  std::unique_ptr<Cluster> make_cluster();
  void start(Cluster& cluster, uint64_t number);
  [[noreturn]] void throw_deadlock(Cluster& cluster);

  Grid& grid_;
  Core core_;
  Grid::Share share_;
  std::vector<std::unique_ptr<Cluster>> resident_;
  BusyWait busy_wait_{core_, resident_};
  Warp* running_ = nullptr;
  Batch landed_ = 0;

 private:
  Round run_round();
  void run_cluster(Cluster& cluster, Round& round);
  bool admit_more();
  bool has_share();
  void await_memory();
  Fault at_thread(Fault fault, const Core::Requester& thread) const;

  const TakeTurn take_turn_ = choose_take_turn();
  bool has_ended_a_cluster_ = false;
  bool is_thorough_ = true;
  TimePoint next_thorough_;
  TimePoint last_change_;  // of the resident clusters
};

}  // namespace uma::ptx
