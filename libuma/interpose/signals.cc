// Every libc call that sets a signal's action or blocks it. libc's own versions reach the kernel
// without passing through one another, so each needs a wrapper.
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include <cerrno>

#include "libuma/interpose/system_calls.h"
#include "libuma/support/next.h"
#include "libuma/trap/actions.h"
#include "libuma/trap/masks.h"

namespace uma::lib {
namespace {

int to_errno(int error) {
  if (error != 0) errno = error;
  return error != 0 ? -1 : 0;
}

sighandler_t set_handler(int signal, sighandler_t handler, unsigned flags) {
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  SignalAction action{};
  SignalAction old{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if ((flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, signal);
  return change_program_action(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

int change_one(int how, int signal, sigset_t* old) {
  sigset_t one;
  sigemptyset(&one);
  return sigaddset(&one, signal) != 0 ? -1 : to_errno(change_program_mask(how, &one, old));
}

// BSD's masks are the first 32 bits of a set.
int change_bsd_mask(int how, int mask) {
  sigset_t set{{static_cast<unsigned>(mask)}};
  change_program_mask(how, &set, &set);
  return static_cast<int>(set.__val[0]);
}

// A mask for the length of a wait, during which handlers run under it.
class WaitMask {
 public:
  explicit WaitMask(const sigset_t* mask) : mask_(mask) {
    if (mask == nullptr || !hiding_signals()) return;
    copy_ = *mask;
    HiddenSignals::take_from(copy_);
    mask_ = &copy_;
  }
  const sigset_t* get() const { return mask_; }

 private:
  const sigset_t* mask_;
  sigset_t copy_;
};

// The signals for which signal() leaves out SA_RESTART, a bit for each.
constinit std::atomic<uint64_t> interrupting{0};

uint64_t bit_if_valid(int signal) {
  return signal > 0 && signal < NSIG ? uint64_t{1} << (signal - 1) : 0;
}

}  // namespace

UMA_WRAPPER(int, sigaction, int signal, const SignalAction* action, SignalAction* old) {
  return change_program_action(signal, action, old);
}

UMA_WRAPPER(sighandler_t, signal, int signal, sighandler_t handler) {
  return set_handler(signal, handler, (interrupting & bit_if_valid(signal)) != 0 ? 0 : SA_RESTART);
}
UMA_ALIAS(bsd_signal, signal);
UMA_ALIAS(ssignal, signal);

UMA_WRAPPER(int, siginterrupt, int signal, int interrupts) {
  SignalAction action{};
  if (change_program_action(signal, nullptr, &action) != 0) return -1;
  if (interrupts != 0) {
    interrupting |= bit_if_valid(signal);
    action.sa_flags &= ~SA_RESTART;
  } else {
    interrupting &= ~bit_if_valid(signal);
    action.sa_flags |= SA_RESTART;
  }
  return change_program_action(signal, &action, nullptr);
}

// What signal() means in a program compiled as strict ISO C.
UMA_WRAPPER(sighandler_t, __sysv_signal, int signal, sighandler_t handler) {
  return set_handler(signal, handler, SA_RESETHAND | SA_NODEFER);
}
UMA_ALIAS(sysv_signal, __sysv_signal);

UMA_WRAPPER(int, sigignore, int signal) {
  return set_handler(signal, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}

UMA_WRAPPER(sighandler_t, sigset, int signal, sighandler_t handler) {
  SignalAction old{};
  if (change_program_action(signal, nullptr, &old) != 0) return SIG_ERR;
  if (handler != SIG_HOLD && set_handler(signal, handler, 0) == SIG_ERR) return SIG_ERR;
  sigset_t mask;
  change_one(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, signal, &mask);
  return sigismember(&mask, signal) == 1 ? SIG_HOLD : old.sa_handler;
}

UMA_WRAPPER(int, pthread_sigmask, int how, const sigset_t* set, sigset_t* old) {
  return change_program_mask(how, set, old);
}

UMA_WRAPPER(int, sigprocmask, int how, const sigset_t* set, sigset_t* old) {
  return to_errno(change_program_mask(how, set, old));
}

UMA_WRAPPER(int, sighold, int signal) { return change_one(SIG_BLOCK, signal, nullptr); }
UMA_WRAPPER(int, sigrelse, int signal) { return change_one(SIG_UNBLOCK, signal, nullptr); }
UMA_WRAPPER(int, sigblock, int mask) { return change_bsd_mask(SIG_BLOCK, mask); }
UMA_WRAPPER(int, sigsetmask, int mask) { return change_bsd_mask(SIG_SETMASK, mask); }

UMA_WRAPPER(int, sigsuspend, const sigset_t* mask) {
  return UMA_NEXT(sigsuspend)(WaitMask(mask).get());
}

UMA_WRAPPER(int, ppoll, pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return call_like(SYS_ppoll, UMA_NEXT(ppoll), fds, count, timeout, WaitMask(mask).get());
}

UMA_WRAPPER(int, __ppoll_chk, pollfd* fds, nfds_t count, const timespec* timeout,
            const sigset_t* mask, size_t capacity) {
  return wrap_ppoll(fds, checked(count, capacity / sizeof *fds), timeout, mask);
}

UMA_WRAPPER(int, pselect, int count, fd_set* readable, fd_set* writable, fd_set* exceptional,
            const timespec* timeout, const sigset_t* mask) {
  return call_like(SYS_pselect6, UMA_NEXT(pselect), count, readable, writable, exceptional, timeout,
                   WaitMask(mask).get());
}

UMA_WRAPPER(int, epoll_pwait, int fd, epoll_event* events, int count, int timeout_ms,
            const sigset_t* mask) {
  return call_like(SYS_epoll_pwait, UMA_NEXT(epoll_pwait), fd, events, count, timeout_ms,
                   WaitMask(mask).get());
}

UMA_WRAPPER(int, epoll_pwait2, int fd, epoll_event* events, int count, const timespec* timeout,
            const sigset_t* mask) {
  return call_like(SYS_epoll_pwait2, UMA_NEXT(epoll_pwait2), fd, events, count, timeout,
                   WaitMask(mask).get());
}

}  // namespace uma::lib
