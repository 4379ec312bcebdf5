// The two sides of a run: `uma` in the foreground, and the keeper behind it.
#include "tools/launch/keeper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/failure.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

// mpirun takes a second to end its own ranks.
constexpr Duration kTermLimit = 2s;

struct Interrupted {
  int signal;
};

// Holds back the signals that a run handles, for as long as it lives.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&handled_);
    for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT}) sigaddset(&handled_, number);
    struct sigaction hangup{};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&handled_, SIGHUP);  // As nohup asks.
    signal(SIGCHLD, SIG_DFL);
    sigset_t held = handled_;
    for (const int number : {SIGPIPE, SIGTTOU}) sigaddset(&held, number);
    sigprocmask(SIG_BLOCK, &held, &before_);
  }
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t* handled() const { return &handled_; }

 private:
  sigset_t handled_{};
  sigset_t before_{};
};

std::set<pid_t> children_except(const std::set<pid_t>& spared) {
  std::set<pid_t> children;
  for (const pid_t child : list_children()) {
    if (!spared.contains(child)) children.insert(child);
  }
  return children;
}

// Only a child that has not been waited for is signalled, so its ID cannot have been reused.
// Grandchildren become children as their parents die.
void kill_descendants(const std::set<pid_t>& spared) {
  for (auto left = children_except(spared); !left.empty(); left = children_except(spared)) {
    std::erase_if(left, [](pid_t child) { return kill(child, SIGKILL) != 0; });
    if (left.empty()) return;
    for (const pid_t child : left) waitpid(child, nullptr, 0);
  }
}

// Passes signals on until the keeper ends, and returns its wait status.
int relay_signals(const HeldSignals& held, pid_t keeper, int relay, bool& had_ctrl_c) {
  int status = 0;
  while (waitpid(keeper, &status, WNOHANG) != keeper) {
    siginfo_t info{};
    if (sigwaitinfo(held.handled(), &info) < 0 || info.si_signo == SIGCHLD) continue;
    const Keeper::Interrupt interrupt{info.si_signo,
                                      info.si_code == SI_KERNEL && info.si_signo != SIGHUP};
    had_ctrl_c |= interrupt.from_terminal && interrupt.signal == SIGINT;
    if (write(relay, &interrupt, sizeof interrupt) < 0) kill(keeper, info.si_signo);
  }
  return status;
}

void remove_folder(const Folder& folder) {
  std::error_code ignored;
  std::filesystem::remove_all(folder.path(), ignored);
}

}  // namespace

int Keeper::run(const std::function<int(Keeper&)>& work) {
  const HeldSignals held;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) throw_errno("cannot make a pipe");
  Fd from_uma(ends[0]);
  Fd to_keeper(ends[1]);
  const std::set<pid_t> earlier_children = children_except({});
  const Folder folder = Folder::make_private();
  const pid_t group = getpgrp();
  std::fflush(nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t pid = fork();
  if (pid == 0) {
    to_keeper.reset();
    prctl(PR_SET_NAME, "uma-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setpgid(0, 0);
    Keeper keeper(folder, group, Fd(signalfd(-1, held.handled(), SFD_CLOEXEC | SFD_NONBLOCK)),
                  std::move(from_uma));
    _exit(keeper.keep(work));
  }
  if (pid < 0) {
    remove_folder(folder);
    throw Failure(UMA_ERROR_SYSTEM, "cannot start a process (see ulimit -u)");
  }
  bool had_ctrl_c = false;
  const int status = relay_signals(held, pid, to_keeper.get(), had_ctrl_c);
  if (WIFSIGNALED(status)) {
    say("the keeper of this run " + describe_end(status));
    kill_descendants(earlier_children);
    remove_folder(folder);
  }
  // A shell leaves its loop only if the command died of the signal.
  if (had_ctrl_c && shell_status(status) == 128 + SIGINT) raise(SIGINT);
  return shell_status(status);
}

Keeper::Keeper(Folder folder, pid_t foreground_group, Fd signals, Fd relay)
    : folder_(std::move(folder)),
      foreground_group_(foreground_group),
      signals_(std::move(signals)),
      relay_(std::move(relay)),
      signal_watch_(loop_, signals_.get(), [this] { read_signal(); }),
      relay_watch_(loop_, relay_.get(), [this] { read_relay(); }) {}

int Keeper::keep(const std::function<int(Keeper&)>& work) {
  int status = kExitFailure;
  try {
    status = work(*this);
  } catch (const Interrupted& interrupted) {
    status = 128 + interrupted.signal;
  } catch (const std::exception& error) {
    say(error.what());
  }
  kill_descendants({});
  remove_folder(folder_);
  std::fflush(nullptr);
  return status;
}

pid_t Keeper::spawn(const Spawn& spec, OnExit on_exit) {
  const pid_t child = tools::spawn(spec);
  children_[child] = std::move(on_exit);
  return child;
}

void Keeper::leave_if_interrupted() {
  if (interrupt_) throw Interrupted{interrupt_->signal};
}

void Keeper::end_programs() {
  const TimePoint deadline = Clock::now() + kTermLimit;
  std::set<pid_t> asked;
  while (Clock::now() < deadline) {
    const std::set<pid_t> left = children_except(protected_);
    if (left.empty()) return;
    for (const pid_t child : left) {
      if (asked.insert(child).second && kill(child, SIGTERM) == 0) kill(child, SIGCONT);
    }
    loop_.run_until([] { return false; }, Clock::now() + 20ms);
  }
  kill_descendants(protected_);
}

void Keeper::read_signal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  if (info.ssi_signo != SIGCHLD) {
    interrupt_ = {static_cast<int>(info.ssi_signo)};
    return;
  }
  // Signals merge and keep the first one's sender, which tells who failed first.
  reap(static_cast<pid_t>(info.ssi_pid));
  reap(-1);
}

void Keeper::read_relay() {
  Interrupt interrupt;
  const ssize_t count = read(relay_.get(), &interrupt, sizeof interrupt);
  if (count == sizeof interrupt) interrupt_ = interrupt;
  if (count != 0) return;
  interrupt_ = {SIGTERM};
  relay_watch_.set_paused(true);
}

void Keeper::reap(pid_t which) {
  int status = 0;
  for (pid_t child = 0; (child = waitpid(which, &status, WNOHANG)) > 0;) {
    protected_.erase(child);
    if (const auto entry = children_.extract(child)) entry.mapped()(status);
  }
}

}  // namespace uma::tools
