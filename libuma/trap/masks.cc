// Keeps SIGSEGV and SIGBUS out of the kernel's masks, and remembers them per thread.
#include "libuma/trap/masks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "libuma/support/next.h"

namespace uma::lib {
namespace {

constinit bool hiding = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local HiddenSignals hidden;

}  // namespace

HiddenSignals HiddenSignals::take_from(sigset_t& mask) {
  const HiddenSignals taken{sigismember(&mask, SIGSEGV) == 1, sigismember(&mask, SIGBUS) == 1};
  sigdelset(&mask, SIGSEGV);
  sigdelset(&mask, SIGBUS);
  return taken;
}

void HiddenSignals::add_to(sigset_t& mask) const {
  if (segv) sigaddset(&mask, SIGSEGV);
  if (bus) sigaddset(&mask, SIGBUS);
}

// A new thread gets here before a sanitizer has set it up, so this calls nothing that one checks.
__attribute__((no_sanitize("address", "thread", "undefined"))) void start_hiding_signals() {
  constexpr uint64_t kSegv = uint64_t{1} << (SIGSEGV - 1);
  constexpr uint64_t kBus = uint64_t{1} << (SIGBUS - 1);
  const uint64_t both = kSegv | kBus;
  uint64_t old = 0;
  __atomic_store_n(&hiding, true, __ATOMIC_SEQ_CST);
  syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &both, &old, sizeof both);
  hidden.segv = hidden.segv || (old & kSegv) != 0;
  hidden.bus = hidden.bus || (old & kBus) != 0;
}

bool hiding_signals() { return __atomic_load_n(&hiding, __ATOMIC_RELAXED); }

__attribute__((no_sanitize("address", "thread", "undefined"))) HiddenSignals& hidden_signals() {
  return hidden;
}

int change_program_mask(int how, const sigset_t* set, sigset_t* old) {
  if (!hiding_signals()) return change_kernel_mask(how, set, old);
  const HiddenSignals before = hidden;
  HiddenSignals after = before;
  sigset_t passed;
  if (set != nullptr) {
    passed = *set;
    const HiddenSignals named = HiddenSignals::take_from(passed);
    if (how == SIG_SETMASK) after = named;
    if (how == SIG_BLOCK) after = {before.segv || named.segv, before.bus || named.bus};
    if (how == SIG_UNBLOCK) {
      after = {before.segv && !named.segv, before.bus && !named.bus};
      named.add_to(passed);
    }
  }
  const int error = change_kernel_mask(how, set != nullptr ? &passed : nullptr, old);
  if (error != 0) return error;
  hidden = after;
  if (old != nullptr) before.add_to(*old);
  return 0;
}

int change_kernel_mask(int how, const sigset_t* set, sigset_t* old) {
  return UMA_NEXT_AS(int (*)(int, const sigset_t*, sigset_t*), pthread_sigmask)(how, set, old);
}

}  // namespace uma::lib
