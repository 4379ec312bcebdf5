// Keeps the program's actions, and runs them for signals that are not libuma's.
#include "libuma/trap/actions.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "libuma/support/interruptions.h"
#include "libuma/support/next.h"
#include "libuma/support/scoped.h"
#include "libuma/trap/masks.h"
#include "libuma/trap/relay.h"

namespace uma::lib {
namespace {

// SIGFPE is among them because a division that runs out of line must fault at its own address.
constexpr std::array kTakenOver = {SIGSEGV, SIGBUS, SIGFPE};

using Handler = void (*)(int, siginfo_t*, void*);

constinit std::atomic<Handler> our_handler{nullptr};
// The child of a vfork shares these tables with its parent, but not its actions.
constinit std::atomic<pid_t> table_owner{0};
constinit std::atomic_flag table_busy;
constinit std::array<SignalAction, SIGSEGV + 1> program_actions{};
constinit std::array<HiddenSignals, NSIG> hidden_from_action{};
// The signals that have handlers wait while a trap is served, as they do during an instruction: a
// handler that jumped out would abandon a request. The others, such as Ctrl-C, act at once.
constinit sigset_t deferred{};
static_assert(SIGBUS < SIGSEGV && SIGFPE < SIGSEGV);

// No signal is taken while it is held, so a handler never waits for the code that it interrupted.
class TableLock {
 public:
  TableLock() {
    sigset_t all;
    sigfillset(&all);
    change_kernel_mask(SIG_SETMASK, &all, &mask_);
    while (table_busy.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  TableLock(const TableLock&) = delete;
  TableLock& operator=(const TableLock&) = delete;
  ~TableLock() {
    table_busy.clear(std::memory_order_release);
    change_kernel_mask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_;
};

bool is_taken_over(int signal) { return std::ranges::find(kTakenOver, signal) != kTakenOver.end(); }

// A signal that the thread itself causes cannot wait.
bool can_wait(int signal, sighandler_t handler) {
  return handler != SIG_DFL && handler != SIG_IGN && signal != SIGILL && signal != SIGTRAP &&
         signal != SIGSYS && signal != SIGABRT;
}

// Our handler takes the program's choice of stack: its handler may be there to report an overflow.
void adopt(int signal, const SignalAction& action) {
  program_actions[signal] = action;
  SignalAction ours{};
  ours.sa_sigaction = our_handler;
  ours.sa_mask = deferred;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | (action.sa_flags & (SA_ONSTACK | SA_RESTART));
  if (action.sa_handler == SIG_IGN) ours.sa_flags |= SA_RESTART;
  change_kernel_action(signal, &ours, nullptr);
}

// Returns whether that changed anything.
bool defer_if_handled(int signal, sighandler_t handler) {
  const bool wanted = can_wait(signal, handler);
  if (wanted == (sigismember(&deferred, signal) == 1)) return false;
  return (wanted ? sigaddset(&deferred, signal) : sigdelset(&deferred, signal)) == 0;
}

void reinstall() {
  for (const int signal : kTakenOver) adopt(signal, program_actions[signal]);
}

// Any handler may touch remote memory, so its sa_mask must not block the trap.
int change_other_action(int signal, SignalAction* action, SignalAction& old) {
  const HiddenSignals hidden =
      action != nullptr ? HiddenSignals::take_from(action->sa_mask) : hidden_from_action[signal];
  const Relayed relayed = Relayed::of(signal);
  if (action != nullptr && defer_if_handled(signal, action->sa_handler)) reinstall();
  if (action != nullptr && can_wait(signal, action->sa_handler)) put_relay_in(signal, *action);
  if (change_kernel_action(signal, action, &old) != 0) return -1;
  relayed.restore(old);
  hidden_from_action[signal].add_to(old.sa_mask);
  hidden_from_action[signal] = hidden;
  return 0;
}

bool is_in_table(int signal) {
  return our_handler != nullptr && signal > 0 && signal < NSIG && table_owner == getpid();
}

void adopt_table_in_child() {
  table_owner = getpid();
  table_busy.clear();
}

SignalAction claim_action(int signal) {
  const TableLock lock;
  const SignalAction action = program_actions[signal];
  if ((action.sa_flags & SA_RESETHAND) != 0) program_actions[signal].sa_handler = SIG_DFL;
  return action;
}

// The signal arrives as the handler returns, so a core dump shows the program's own registers.
void die_on_return(const siginfo_t& info, ucontext_t& context) {
  sigset_t all;
  sigfillset(&all);
  change_kernel_mask(SIG_SETMASK, &all, nullptr);
  sigdelset(&context.uc_sigmask, info.si_signo);
  const SignalAction fatal{};
  change_kernel_action(info.si_signo, &fatal, nullptr);
  send_to_this_thread(info);
}

}  // namespace

void take_over_actions(Handler handler) {
  start_hiding_signals();
  if (table_owner.exchange(getpid()) == 0) pthread_atfork(nullptr, nullptr, adopt_table_in_child);
  const TableLock lock;
  our_handler = handler;
  for (int signal = 1; signal < NSIG; ++signal) {
    SignalAction action{};
    if (change_kernel_action(signal, nullptr, &action) != 0) continue;
    if (is_taken_over(signal)) {
      if (action.sa_sigaction != handler) program_actions[signal] = action;
      continue;
    }
    defer_if_handled(signal, action.sa_handler);
    const HiddenSignals hidden = HiddenSignals::take_from(action.sa_mask);
    if (hidden.any()) hidden_from_action[signal] = hidden;
    const bool relays = can_wait(signal, action.sa_handler);
    if (relays) put_relay_in(signal, action);
    if (relays || hidden.any()) change_kernel_action(signal, &action, nullptr);
  }
  reinstall();
}

int change_kernel_action(int signal, const SignalAction* action, SignalAction* old) {
  return UMA_NEXT_AS(int (*)(int, const SignalAction*, SignalAction*), sigaction)(signal, action,
                                                                                  old);
}

int change_program_action(int signal, const SignalAction* action, SignalAction* old) {
  if (!is_in_table(signal)) {
    const int result = change_kernel_action(signal, action, old);
    if (result == 0 && old != nullptr) Relayed::of(signal).restore(*old);
    return result;
  }
  // The arguments may be remote, so they are touched only while signals can be taken.
  SignalAction wanted = action != nullptr ? *action : SignalAction{};
  SignalAction previous{};
  if (const TableLock lock; is_taken_over(signal)) {
    previous = program_actions[signal];
    if (action != nullptr) adopt(signal, wanted);
  } else if (change_other_action(signal, action != nullptr ? &wanted : nullptr, previous) != 0) {
    return -1;
  }
  if (old != nullptr) *old = previous;
  return 0;
}

void deliver_to_program(siginfo_t& info, ucontext_t& context) {
  const int signal = info.si_signo;
  SignalAction action = claim_action(signal);
  const bool sent = info.si_code <= 0;
  if (action.sa_handler == SIG_IGN && sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    return die_on_return(info, context);
  }
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, signal);
  HiddenSignals::take_from(action.sa_mask);
  sigorset(&action.sa_mask, &action.sa_mask, &context.uc_sigmask);
  // The fault may be libuma's own, on a bad argument, and the handler may never come back to it.
  const Scoped<unsigned> outside(calls.depth, 0);
  change_kernel_mask(SIG_SETMASK, &action.sa_mask, nullptr);  // which ends the deferral
  // The kernel, too, passes all three arguments to either kind of handler.
  action.sa_sigaction(signal, &info, &context);
}

void send_to_this_thread(const siginfo_t& info) {
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info.si_signo, &info) != 0) {
    raise(info.si_signo);
  }
}

}  // namespace uma::lib
