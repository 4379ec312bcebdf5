// The main() of a node or a switch, which starts over when the manager has given it up.
#pragma once

#include "net/daemon/options.h"

namespace uma::control {

// An Incarnation holds all that the daemon knows, from its start or its starting over to its end.
// It is made from the loop and the options, and has ManagerLink's must_start_over().
template <class Incarnation>
int run_incarnations(Daemon daemon, int argc, char** argv) {
  return daemon_main(daemon, argc, argv, [](Loop& loop, const DaemonOptions& options) {
    Incarnation incarnation(loop, options);
    loop.run();
    return incarnation.must_start_over();
  });
}

}  // namespace uma::control
