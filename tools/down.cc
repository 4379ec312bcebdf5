// uma down: ends the daemons that `uma up` started on this host.
#include <fmt/core.h>
#include <unistd.h>

#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/standing_fabric.h"
#include "tools/options/manager_options.h"
#include "tools/standing_watcher.h"

namespace uma::tools {
namespace {

int down(const Folder& folder) {
  size_t ended = 0;
  if (access(folder.path().c_str(), F_OK) == 0) {
    StandingFabric fabric(folder);
    stop_watcher(fabric, folder);
    ended = fabric.count_alive();
    fabric.stop();
  }
  if (ended == 0) fmt::print("No daemon of `uma up` was running in {}\n", folder.path());
  if (ended > 0) fmt::print("Ended {} in {}\n", counted(ended, "daemon"), folder.path());
  return 0;
}

}  // namespace

void declare_down(Command uma) {
  Command command = uma.subcommand("down", "End a standing fabric");
  auto& dir = command.make<std::string>();
  declare_dir(command, dir);
  command.action([&dir] { return down(Folder::standing(dir)); });
}

}  // namespace uma::tools
