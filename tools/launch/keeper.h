// The process that owns everything a run starts, and outlives `uma` itself to clean up.
#pragma once

#include <functional>
#include <set>

#include "base/fd.h"
#include "net/loop/loop.h"
#include "tools/launch/folder.h"
#include "tools/launch/process.h"

namespace uma::tools {

// `uma` forks a keeper, passes signals to it and waits for its status. The keeper has a process
// group of its own and adopts orphans, so it still finds every descendant after `uma`, or its whole
// group, was killed. If the keeper is killed instead, `uma` cleans up.
class Keeper {
 public:
  using OnExit = std::function<void(int wait_status)>;

  struct Interrupt {
    int signal = 0;
    bool from_terminal = false;  // The whole group has had it.
  };

  // Runs `work` in a keeper and returns its result; a Failure is printed, and gives kExitFailure.
  // Afterwards no process that it started is left, and its folder is gone.
  static int run(const std::function<int(Keeper&)>& work);

  Loop& loop() { return loop_; }
  const Folder& folder() const { return folder_; }
  // The group of `uma` itself, which may read the terminal.
  pid_t foreground_group() const { return foreground_group_; }

  pid_t spawn(const Spawn& spec, OnExit on_exit);
  // Drops the child's OnExit.
  void forget(pid_t child) { children_.erase(child); }

  // The last signal that asked the run to end, once. The death of `uma` counts as SIGTERM.
  std::optional<Interrupt> take_interrupt() { return std::exchange(interrupt_, std::nullopt); }
  bool interrupted() const { return interrupt_.has_value(); }
  // Leaves `work` if there is an interrupt; run() then returns 128 plus the signal.
  void leave_if_interrupted();

  // Leaves this child out of end_programs().
  void protect(pid_t child) { protected_.insert(child); }
  // Ends every other descendant: SIGTERM, and SIGKILL for those that linger.
  void end_programs();

 private:
  Keeper(Folder folder, pid_t foreground_group, Fd signals, Fd relay);
  int keep(const std::function<int(Keeper&)>& work);
  void read_signal();
  void read_relay();
  void reap(pid_t which);

  Loop loop_;
  Folder folder_;
  pid_t foreground_group_;
  Fd signals_;
  Fd relay_;
  Watch signal_watch_;
  Watch relay_watch_;
  std::map<pid_t, OnExit> children_;
  std::set<pid_t> protected_;
  std::optional<Interrupt> interrupt_;
};

}  // namespace uma::tools
