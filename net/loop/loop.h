// The event loop of a daemon or command, and the objects that wait on it.
#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/random.h"

namespace uma {

class Platform;

// One thread runs a loop in rounds: ready I/O and timers, then pollers, then deferred work.
//
// The loop outlives everything made on it. Any of those objects may be destroyed from any callback,
// its own included. An exception from a callback leaves run().
class Loop {
 public:
  // On this host, through Asio.
  Loop();
  explicit Loop(std::unique_ptr<Platform> platform);
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  // Runs until stop().
  void run();
  // Asks `done` after each round. Returns false if the deadline or stop() came first.
  bool run_until(const std::function<bool()>& done, TimePoint deadline = kNever);
  // For a caller that does the waiting itself: runs rounds until one finds no work, and returns
  // when the next timer is due.
  TimePoint run_until_idle();
  // Ends the current run, or else the next one, after its round.
  void stop();
  // SIGTERM and SIGINT then stop the loop.
  void stop_on_signals();

  // The time when this round began.
  TimePoint now() const;
  Random& random() const;
  Platform& platform() const;
  // Runs `work` in the next round.
  void post(std::function<void()> work);

  struct State;

 private:
  friend class Timer;
  friend class Watch;
  friend class Deferred;
  friend class Poller;
  std::unique_ptr<State> state_;
};

// Fires once for each deadline. Postponing or cancelling it makes no system call.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> on_expiry);
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void set(TimePoint deadline);  // kNever cancels
  void set_after(Duration delay);
  void cancel() { set(kNever); }
  TimePoint deadline() const;  // kNever unless pending

  struct State;

 private:
  std::shared_ptr<State> state_;
};

// Calls back once a round while a descriptor is readable, closed or in error; rarely, when it is
// not. A descriptor has at most one watch, and stays open until the watch is gone. The watch may
// make it non-blocking.
class Watch {
 public:
  // Throws a Failure if the kernel cannot watch it.
  Watch(Loop& loop, int fd, std::function<void()> on_readable);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  // Stops or resumes the calls to `on_readable`.
  void set_paused(bool paused);
  // Calls back once, when the descriptor can be written. It replaces a callback that still waits.
  void when_writable(std::function<void()> on_writable);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

// Work for the end of the round, done once however often it is scheduled: the way to batch what is
// ready without waiting for more. What deferred work schedules runs in the same round.
class Deferred {
 public:
  Deferred(Loop& loop, std::function<void()> work);
  ~Deferred();
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;

  void schedule();  // allocates nothing

  struct State;

 private:
  std::shared_ptr<State> state_;
};

// A source of work that is found by looking, such as a ring in shared memory. It starts awake. The
// loop polls it while it is busy, then arms it and forgets it until wake().
class Poller {
 public:
  struct Handlers {
    // Does a bounded amount of work, and says whether there was any.
    std::function<bool()> poll;
    // Asks for a doorbell, looks again, and returns true if there is still nothing to do.
    std::function<bool()> arm;
  };

  Poller(Loop& loop, Handlers handlers);
  ~Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  // Call it when the doorbell rings, or when work that had to wait can go on.
  void wake();

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace uma
