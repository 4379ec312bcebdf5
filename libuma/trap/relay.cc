// No sanitizer instruments this file: ThreadSanitizer's handler may be the one that it relays to.
#include "libuma/trap/relay.h"

#include <ucontext.h>

#include <array>
#include <cerrno>

#include "base/arch/emulator/emulate.h"
#include "libuma/support/lock.h"
#include "libuma/trap/actions.h"
#include "libuma/trap/masks.h"

extern "C" [[gnu::weak]] void __tsan_init();

namespace uma::lib {
namespace {

// The flags that the relay acts on in the kernel's place.
constexpr int kRelayedFlags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
// The part of a siginfo_t that the kernel fills.
constexpr size_t kInfoBytes = 48;

struct Destination {
  std::atomic<void (*)(int, siginfo_t*, void*)> handler;
  std::atomic<int> flags;
};
constinit std::array<Destination, NSIG> destinations{};

// A signal that is held is also blocked, so the kernel keeps those that follow it, in order.
struct Held {
  uint64_t blocked = 0;
  size_t count = 0;
  std::array<std::array<std::byte, kInfoBytes>, 3> infos{};

  siginfo_t info(size_t index) const {
    siginfo_t whole{};
    arch::bare_move(&whole, &infos[index], kInfoBytes);
    return whole;
  }
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Held held;

// ThreadSanitizer takes a signal at once, and runs its handler at a later call of libc. That
// handler gets a copy of the context, so it cannot block anything.
bool under_thread_sanitizer() { return __tsan_init != nullptr; }

uint64_t set_mask(uint64_t mask) {
  uint64_t before = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
  return before;
}

void hold(const siginfo_t& info, ucontext_t& context) {
  const int saved_errno = errno;
  const uint64_t bit = KernelMask::bit_of(info.si_signo);
  const uint64_t mask = set_mask(KernelMask::kAll);
  const bool merges =
      (held.blocked & bit) != 0 && (info.si_signo < __SIGRTMIN || under_thread_sanitizer());
  if (!merges && held.count < held.infos.size()) {
    arch::bare_move(&held.infos[held.count++], &info, kInfoBytes);
  } else if (!merges) {
    send_to_this_thread(info);
  }
  held.blocked |= bit;
  calls.needs_attention = true;
  context.uc_sigmask.__val[0] |= bit;
  set_mask(mask | bit);
  errno = saved_errno;
}

void relay(int signal, siginfo_t* info, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  if (calls.depth != 0) {
    info->si_signo = signal;  // a program may have put the relay back without SA_SIGINFO
    return hold(*info, interrupted);
  }
  ++calls.handlers_run;
  const Relayed relayed = Relayed::of(signal);
  if ((relayed.flags & SA_RESETHAND) != 0) {
    const SignalAction fatal{};
    change_program_action(signal, &fatal, nullptr);
  }
  // The kernel, too, passes all three arguments to either kind of handler.
  relayed.handler(signal, info, context);
  interrupted.uc_sigmask.__val[0] &= ~(KernelMask::bit_of(SIGSEGV) | KernelMask::bit_of(SIGBUS));
  // If that handler was the sanitizer's, the program's must run before the next call begins.
  if (under_thread_sanitizer()) calls.needs_attention = true;
}

// Sent again, a real-time signal would come after those that wait behind it. So this does the
// kernel's part, unless that includes a change of stack.
bool run_in_order(siginfo_t info, uint64_t mask) {
  SignalAction action{};
  if (info.si_signo < __SIGRTMIN || under_thread_sanitizer() ||
      change_kernel_action(info.si_signo, nullptr, &action) != 0 || action.sa_sigaction != relay ||
      (action.sa_flags & SA_ONSTACK) != 0) {
    return false;
  }
  ucontext_t context{};
  getcontext(&context);
  context.uc_sigmask.__val[0] = mask;
  set_mask(mask | action.sa_mask.__val[0] | KernelMask::bit_of(info.si_signo));
  relay(info.si_signo, &info, &context);
  return true;
}

void deliver_held() {
  if (held.blocked != 0) {
    const uint64_t before = set_mask(KernelMask::kAll);
    const Held due = held;
    held.blocked = held.count = 0;
    const uint64_t mask = before & ~due.blocked;
    if (due.count != 1 || !run_in_order(due.info(0), mask)) {
      for (size_t index = 0; index < due.count; ++index) send_to_this_thread(due.info(index));
    }
    set_mask(mask);
  }
  if (under_thread_sanitizer()) {
    sigset_t unused;
    sigemptyset(&unused);  // any call that it intercepts
  }
}

}  // namespace

void put_relay_in(int signal, SignalAction& action) {
  deliver_held_signals = deliver_held;
  if (action.sa_sigaction != relay) {
    destinations[signal].handler = action.sa_sigaction;
    destinations[signal].flags = action.sa_flags & kRelayedFlags;
  }
  action.sa_sigaction = relay;
  action.sa_flags = (action.sa_flags & ~kRelayedFlags) | SA_SIGINFO;
}

Relayed Relayed::of(int signal) {
  return {destinations[signal].handler.load(), destinations[signal].flags.load()};
}

void Relayed::restore(SignalAction& action) const {
  if (action.sa_sigaction != relay) return;
  action.sa_sigaction = handler;
  action.sa_flags = (action.sa_flags & ~kRelayedFlags) | flags;
}

}  // namespace uma::lib
