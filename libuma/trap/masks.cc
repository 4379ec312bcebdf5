// Keeps SIGSEGV and SIGBUS out of the kernel's masks, and remembers them per thread.
#include "libuma/trap/masks.h"

#include <atomic>

#include "libuma/support/next.h"

namespace uma::lib {
namespace {

constinit std::atomic<bool> hiding{false};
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

void start_hiding_signals() {
  hiding = true;
  sigset_t both;
  sigset_t old;
  sigemptyset(&both);
  HiddenSignals{true, true}.add_to(both);
  change_kernel_mask(SIG_UNBLOCK, &both, &old);
  hidden.add_to(old);
  hidden = HiddenSignals::take_from(old);
}

bool hiding_signals() { return hiding.load(std::memory_order_relaxed); }

HiddenSignals& hidden_signals() { return hidden; }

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
