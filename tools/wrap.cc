// uma wrap: under mpirun or srun, brings up a fabric across the job's hosts for as long as it runs.
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/launcher.h"
#include "net/link/key_file.h"
#include "tools/check/log.h"
#include "tools/cluster/meeting.h"
#include "tools/cluster/network.h"
#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/job.h"
#include "tools/launch/manager.h"
#include "tools/launch/private_fabric.h"
#include "tools/launch/window.h"
#include "tools/options/check_options.h"
#include "tools/options/fabric_options.h"
#include "tools/options/job_options.h"
#include "tools/options/watch_options.h"
#include "tools/watch/watcher.h"

namespace uma::tools {
namespace {

struct WrapArguments {
  FabricOptions fabric;
  Job job;
  WatchOptions watch;
  CheckOptions check;
  std::string interface;
  std::string shared_dir = variable_or("UMA_SHARED_DIR", variable_or("HOME", "."));
  Duration start_timeout = kStartLimit;
};

// The launcher may have bound this rank to one core, which its host's daemons should not share.
class Unbound {
 public:
  Unbound() {
    sched_getaffinity(0, sizeof bound_, &bound_);
    cpu_set_t all;
    std::memset(&all, 0xFF, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
  }
  ~Unbound() { sched_setaffinity(0, sizeof bound_, &bound_); }

 private:
  cpu_set_t bound_{};
};

// One rank's wrapper. The lowest rank on each host leads it: it runs the host's daemons.
class Wrapper {
 public:
  Wrapper(Keeper& keeper, const WrapArguments& options, const JobIdentity& identity)
      : keeper_(keeper),
        options_(options),
        rank_(identity.rank),
        address_(address_on(options.interface)),
        meeting_(keeper.loop(),
                 {identity.job, rank_, static_cast<unsigned>(identity.size), options.shared_dir,
                  address_, options.start_timeout, [this] { check(); }}) {}

  int run() {
    const Words hosts = meeting_.gather(host_identity());
    const Words folders = meeting_.gather(keeper_.folder().path());
    const auto leader = std::ranges::find(hosts, hosts[rank_]) - hosts.begin();
    if (options_.check.checks() && std::ranges::count(hosts, hosts[0]) != std::ssize(hosts)) {
      throw Failure(UMA_ERROR_UNSUPPORTED,
                    "--check needs all ranks on one host; check the job with `uma run --nodes N`");
    }
    if (rank_ == 0) log_ = options_.check.create_log(keeper_.folder());
    report_if_asked();
    if (leader == rank_) start_daemons(hosts);
    share_manager_address();
    std::optional<Watcher> watcher;
    if (rank_ == 0) {
      const Manager manager(keeper_.folder());
      manager.wait_until_ready(keeper_.loop(), options_.start_timeout, [this] { check(); });
      watcher.emplace(keeper_.loop(), manager, options_.watch, title_of(options_.job.command));
    }
    meeting_.gather("");
    started_ = true;

    Job job = options_.job;
    job.may_be_launcher = false;
    options_.check.prepare(job, Folder(folders[leader]));
    // One report of the waits is enough, if rank 0 is still there to give it.
    if (rank_ > 0 && job.deadline > 0s) job.deadline += 5s;
    const int status = supervise(keeper_, job, Folder(folders[leader]));
    // Other hosts may still use this one's memory and plane. A failure must reach the launcher now.
    if (fabric_ && status == 0) {
      fabric_->hush();
      meeting_.leave();
    }
    // The other hosts keep their daemons until rank 0 has gone.
    const int watched = watcher ? watcher->finish(status) : status;
    // Once this rank has failed, the launcher may end rank 0 at any moment.
    if (rank_ != 0 && status != 0 && options_.check.checks()) {
      CheckLog::ask_to_finish(Folder(folders[0]));
    }
    return options_.check.conclude(std::move(log_), watched);
  }

 private:
  void check() {
    keeper_.leave_if_interrupted();
    if (fabric_ && !started_) fabric_->check_start();
  }

  void report_if_asked() {
    if (log_ && log_->is_asked_to_finish()) options_.check.conclude(std::move(log_), kExitFailure);
    if (log_) log_watch_.set_after(50ms);
  }

  void start_daemons(const Words& host_of_rank) {
    std::map<std::string, unsigned> ranks_on;
    HostShare share;
    unsigned most_ranks = 0;
    for (unsigned rank = 0; rank < host_of_rank.size(); ++rank) {
      if (rank == rank_) share.host = static_cast<unsigned>(ranks_on.size());
      most_ranks = std::max(most_ranks, ++ranks_on[host_of_rank[rank]]);
    }
    share.hosts = static_cast<unsigned>(ranks_on.size());
    if (share.hosts > 1) {
      share.listen = address_;
      share.manager_listen = media::Address{address_}.to_string();
    }
    const Topology topology = with_window_for(
        options_.job, options_.check.isolated(
                          options_.fabric.topology(topology_for_hosts(share.hosts, most_ranks))));
    save_key(meeting_.key(), keeper_.folder().key_file());
    const Unbound unbound;
    fabric_.emplace(keeper_, plan_daemons(topology, keeper_.folder(), share));
  }

  void share_manager_address() {
    const std::string file = keeper_.folder().address_file();
    while (rank_ == 0 && access(file.c_str(), F_OK) != 0) {
      keeper_.loop().run_until([] { return false; }, Clock::now() + 2ms);
      check();
    }
    const std::string address = meeting_.gather(read_file(file).value_or(""))[0];
    if (fabric_ && rank_ > 0) write_file(file, address);
  }

  Keeper& keeper_;
  const WrapArguments& options_;
  unsigned rank_;
  std::string address_;
  bool started_ = false;
  std::optional<PrivateFabric> fabric_;
  Meeting meeting_;
  std::unique_ptr<CheckLog> log_;  // rank 0's, until it has reported
  Timer log_watch_{keeper_.loop(), [this] { report_if_asked(); }};
};

int wrap(const WrapArguments& options) {
  const JobIdentity identity = find_job_identity();
  // Bad options should fail at once, before any rank waits for another.
  const Topology alone = with_window_for(
      options.job, options.check.isolated(options.fabric.topology(topology_for_hosts(1, 1))));
  if (options.check.repeats()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "a launcher starts its ranks only once, so --repeat is for `uma run`; here, give "
                  "each seed to --shake");
  }
  if (identity.size == 1) {
    Job job = options.job;
    options.watch.apply_to(job);
    return options.check.run(job, [&](const Job& once) { return run_job(once, alone); });
  }
  if (identity.rank == 0) options.watch.check();
  options.check.validate();
  if (const int status = check_command(options.job)) return status;
  return Keeper::run([&](Keeper& keeper) { return Wrapper(keeper, options, identity).run(); });
}

}  // namespace

void declare_wrap(Command uma) {
  Command command =
      uma.subcommand("wrap", "Under mpirun or srun, span the job's hosts with a fabric");
  auto& options = command.make<WrapArguments>();
  command.text("--interface", "NAME|SUBNET", options.interface,
               "The network to use (the one with the default route)");
  command.text("--shared-dir", "DIR", options.shared_dir,
               "A folder that every host sees (UMA_SHARED_DIR, or HOME)");
  command.seconds("--start-timeout", options.start_timeout,
                  "How long to wait for other hosts (120)");
  declare_job(command, options.job);
  options.check.declare(command);
  options.fabric.declare(command);
  declare_outputs(command, options.watch, true);
  command.action([&options] {
    options.watch.no_hint |= options.check.checks();
    return wrap(options);
  });
}

}  // namespace uma::tools
