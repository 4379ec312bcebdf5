// uma-switchd: one switch plane.
#include "switchd/daemon.h"

namespace uma::switchd {
namespace {

bool serve(Loop& loop, const control::DaemonOptions& options) {
  Daemon daemon(loop, options);
  loop.run();
  return daemon.manager().must_start_over();
}

}  // namespace
}  // namespace uma::switchd

int main(int argc, char** argv) {
  return uma::control::daemon_main(uma::control::Daemon::kSwitch, argc, argv, uma::switchd::serve);
}
