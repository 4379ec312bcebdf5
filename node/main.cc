// uma-node: one host's GPUs and their driver.
#include "node/daemon.h"

namespace uma::node {
namespace {

bool serve(Loop& loop, const control::DaemonOptions& options) {
  Daemon daemon(loop, options);
  const ProgramListener listener(
      loop, options.dir + "/" + program::socket_name(static_cast<NodeId>(options.number)),
      [&daemon](ProgramConnection& connection) { daemon.receive(connection); });
  loop.run();
  return daemon.manager().must_start_over();
}

}  // namespace
}  // namespace uma::node

int main(int argc, char** argv) {
  return uma::control::daemon_main(uma::control::Daemon::kNode, argc, argv, uma::node::serve);
}
