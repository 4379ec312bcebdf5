// uma watch: traces, reports on or serves the metrics of a standing fabric, until it is ended.
#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/manager.h"
#include "tools/options/manager_options.h"
#include "tools/options/watch_options.h"
#include "tools/standing_watcher.h"
#include "tools/watch/watcher.h"

namespace uma::tools {
namespace {

struct WatchArguments {
  ManagerOptions manager;
  WatchOptions outputs{.no_hint = true};
  Duration length{};
};

int watch(const WatchArguments& options) {
  if (!options.outputs.any_output()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "give --trace, --report or --metrics");
  }
  options.outputs.check();
  const Manager manager = options.manager.find();
  Loop loop;
  loop.stop_on_signals();
  Watcher watcher(loop, manager, options.outputs, "A standing fabric");
  say(kWatchingSentence);
  loop.run_until([] { return false; },
                 options.length > 0s ? Clock::now() + options.length : kNever);
  return watcher.finish(0);
}

}  // namespace

void declare_watch(Command uma) {
  Command command = uma.subcommand("watch", "Trace a standing fabric, or serve its metrics");
  auto& options = command.make<WatchArguments>();
  options.manager.declare(command);
  command.seconds("--for", options.length, "End after this long, and not only at Ctrl-C");
  declare_outputs(command, options.outputs, false);
  command.action([&options] { return watch(options); });
}

}  // namespace uma::tools
