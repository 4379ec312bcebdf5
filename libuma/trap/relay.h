// Stands between the kernel and the program's handlers, and holds a signal back while its thread is
// inside libuma. All of it is safe in a signal handler.
#pragma once

#include <csignal>

namespace uma::lib {

// The handler of an action for `signal` is replaced, and remembered. The caller is about to give
// the action to the kernel, and keeps other threads from changing it.
void put_relay_in(int signal, struct sigaction& action);

// What put_relay_in() has replaced, until it is next called for that signal.
struct Relayed {
  void (*handler)(int, siginfo_t*, void*);
  int flags;

  static Relayed of(int signal);
  // Turns an action that the kernel had into the one that the program set.
  void restore(struct sigaction& action) const;
};

}  // namespace uma::lib
