// uma watch: traces, reports on or serves the metrics of a standing fabric, until it is ended.
#include "cli/commands.h"
#include "cli/launch/files.h"
#include "cli/launch/manager.h"
#include "cli/watch/watcher.h"

namespace uma::cli {
namespace {

struct Options {
  ManagerOptions manager;
  WatchOptions outputs{.no_hint = true};
  Duration length{};
};

int watch(const Options& options) {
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
  auto& options = command.make<Options>();
  options.manager.declare(command);
  command.seconds("--for", options.length, "End after this long, and not only at Ctrl-C");
  options.outputs.declare(command, false);
  command.action([&options] { return watch(options); });
}

}  // namespace uma::cli
