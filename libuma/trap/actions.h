// Signal actions as the program sees them. The kernel keeps libuma's handler for SIGSEGV, SIGBUS
// and SIGFPE, and the program's are kept here. Its other handlers run by way of the relay. All of
// it is safe in a signal handler.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace uma::lib {

using SignalAction = struct sigaction;

// Installs `handler`, and adopts the actions that the program has set so far.
void take_over_actions(void (*handler)(int, siginfo_t*, void*));

// sigaction for the program.
int change_program_action(int signal, const SignalAction* action, SignalAction* old);

// sigaction for libuma.
int change_kernel_action(int signal, const SignalAction* action, SignalAction* old);

// Does what the kernel would have done with `info` under the program's action.
void deliver_to_program(siginfo_t& info, ucontext_t& context);

void send_to_this_thread(const siginfo_t& info);

}  // namespace uma::lib
