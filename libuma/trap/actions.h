// Signal actions as the program sees them. The kernel keeps libuma's handler for SIGSEGV, SIGBUS
// and SIGFPE, and the program's are kept here. All of it is safe in a signal handler.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace uma::lib {

using SignalAction = struct sigaction;

// Installs `handler`, and adopts the actions that the program has set so far.
void take_over_actions(void (*handler)(int, siginfo_t*, void*));

// Whether the action for `signal` is kept here.
bool is_taken_over(int signal);

// sigaction for the program.
int change_program_action(int signal, const SignalAction* action, SignalAction* old);

// For a call that is about to set a handler, with no mask, past change_program_action().
void note_plain_handler(int signal, sighandler_t handler);

// Does what the kernel would have done with `info` under the program's action.
void deliver_to_program(siginfo_t& info, ucontext_t& context);

void send_to_this_thread(const siginfo_t& info);

}  // namespace uma::lib
