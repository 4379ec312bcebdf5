// Signal masks as the program sees them. The kernel kills a thread that faults with the signal
// blocked, so SIGSEGV and SIGBUS are only noted as blocked. All of it is safe in a signal handler.
#pragma once

#include <csignal>

namespace uma::lib {

// Which of the two signals a mask named.
struct HiddenSignals {
  bool segv = false;
  bool bus = false;

  static HiddenSignals take_from(sigset_t& mask);
  void add_to(sigset_t& mask) const;
  bool any() const { return segv || bus; }
};

// Starts hiding, and unblocks the two in this thread. Called by uma_init, and before a second
// thread exists: afterwards, nothing could change that thread's mask without disturbing it.
void start_hiding_signals();
bool hiding_signals();

// This thread's.
HiddenSignals& hidden_signals();

// pthread_sigmask for the program.
int change_program_mask(int how, const sigset_t* set, sigset_t* old);
// pthread_sigmask for libuma.
int change_kernel_mask(int how, const sigset_t* set, sigset_t* old);

}  // namespace uma::lib
