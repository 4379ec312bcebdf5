// uma run: runs a command on a fabric that lasts as long as it does.
#include "base/failure.h"
#include "protocol/check/event.h"
#include "tools/chaos/job.h"
#include "tools/commands.h"
#include "tools/launch/job.h"
#include "tools/launch/window.h"
#include "tools/options/check_options.h"
#include "tools/options/fabric_options.h"
#include "tools/options/job_options.h"
#include "tools/options/watch_options.h"
#include "tools/watch/watcher.h"

namespace uma::tools {
namespace {

struct RunArguments {
  FabricOptions fabric;
  Job job;
  WatchOptions watch;
  CheckOptions check;
  bool attach = false;
  std::string chaos;
  std::optional<uint64_t> seed;
};

int run(RunArguments& options) {
  // A run inside another run's rank is a job of its own.
  if (options.job.environment.erase("UMA_RANK") != 0) {
    for (const char* name : {"UMA_JOB", "UMA_SIZE", "UMA_LOCAL_RANK"}) {
      options.job.environment.erase(name);
    }
  }
  if (!options.chaos.empty()) {
    Scenario scenario = load_scenario(options.chaos);
    scenario.seed = options.seed.value_or(scenario.seed);
    options.job.supervisor = std::bind_front(supervise_with_chaos, std::move(scenario));
  } else if (options.seed) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--seed is for the scenario of --chaos");
  }
  // Checking makes every access trap.
  options.watch.no_hint |= options.check.checks();
  options.watch.apply_to(options.job);
  if (!options.attach) {
    // A log is about one fabric.
    options.job.environment.erase(check::kFolderVariable);
    const Topology topology = with_wide_window_for(
        options.job, options.check.isolated(options.fabric.topology()), options.check.checks());
    return options.check.run(options.job, [&](const Job& job) { return run_job(job, topology); });
  }
  if (options.fabric.any_given()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "--attach uses the fabric as it stands; give fabric options to `uma up`");
  }
  const Folder fabric = Folder::standing("");
  options.check.require_isolated(fabric);
  return options.check.run(options.job, [&](const Job& job) { return run_job(job, fabric); });
}

}  // namespace

void declare_run(Command uma) {
  Command command = uma.subcommand("run", "Run a command on a private fabric");
  auto& options = command.make<RunArguments>();
  command.count("-n,--ranks", "RANKS", options.job.ranks, 1, kMaxRanks,
                "Start this many ranks; without it, the command may be mpirun. -np is the same");
  command.flag("--keep-going", options.job.keep_going, "Let the other ranks go on when one fails");
  command.flag("--attach", options.attach, "Use the standing fabric in UMA_DIR instead");
  command.text("--chaos", "FILE", options.chaos, "Play this scenario of faults beside the job");
  declare_seed(command, options.seed);
  declare_job(command, options.job);
  options.check.declare(command);
  options.fabric.declare(command);
  declare_outputs(command, options.watch, true);
  command.action([&options] { return run(options); });
}

}  // namespace uma::tools
