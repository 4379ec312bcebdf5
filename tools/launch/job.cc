// Starts the ranks, and decides when and how the job ends.
#include "tools/launch/job.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "net/link/key_file.h"
#include "tools/launch/ended_ranks.h"
#include "tools/launch/files.h"
#include "tools/launch/installation.h"
#include "tools/launch/job_environment.h"
#include "tools/launch/manager.h"
#include "tools/launch/private_fabric.h"
#include "tools/launch/wait_survey.h"

namespace uma::tools {
namespace {

// gdb loads a library's script by itself only from folders that the user has marked as safe.
Words with_gdb_script(Words command) {
  if (command[0] == "gdb" || command[0].ends_with("/gdb"))
    command.insert(command.begin() + 1, {"-ix", installed_gdb_script()});
  return command;
}

// How long the other ranks have to report their own errors, or to act on a signal.
constexpr Duration kGrace = 2s;
constexpr size_t kMaxLinesShown = 100;

void report_waits(const Folder& fabric) {
  try {
    const messages::WaitSurvey survey = survey_waits(Manager(fabric), &fabric, 3s);
    for (const std::string& line : lines_of(survey, kMaxLinesShown)) say(line);
  } catch (const std::exception& error) {
    say(fmt::format("cannot tell what the ranks wait for: {}", error.what()));
  }
}

class Supervisor {
 public:
  Supervisor(Keeper& keeper, const Job& job, const Folder& fabric)
      : keeper_(keeper), job_(job), fabric_(fabric) {}
  ~Supervisor() {
    for (const auto& [rank, pid] : running_) keeper_.forget(pid);
    keeper_.end_programs();
  }

  int run() {
    const TimePoint deadline = job_.deadline > 0s ? Clock::now() + job_.deadline : kNever;
    start();
    while (!running_.empty() && Clock::now() < std::min(deadline, grace_end_)) {
      const TimePoint grace_end = grace_end_;
      const auto changed = [&] {
        return running_.empty() || keeper_.interrupted() || grace_end_ != grace_end;
      };
      keeper_.loop().run_until(changed, std::min(deadline, grace_end));
      if (const auto interrupt = keeper_.take_interrupt()) pass_on(*interrupt);
    }
    if (running_.empty()) return status_;
    if (grace_end_ == kNever) {
      say(fmt::format("the deadline of {:g} s has passed", to_seconds(job_.deadline)));
      report_waits(fabric_);
      return kExitDeadline;
    }
    if (signal_ == 0) say(fmt::format("ending {} more", counted(running_.size(), "rank")));
    return signal_ != 0 ? 128 + signal_ : status_;
  }

 private:
  void start() {
    Spawn spec{.command = with_gdb_script(job_.command),
               .environment = job_environment(job_, fabric_, keeper_.folder()),
               .output = job_.output,
               .errors = job_.errors,
               .group = keeper_.foreground_group(),
               .inherit_fds = true};
    if (job_.ranks > 1) ended_.emplace(keeper_.loop(), fabric_, spec.environment.at("UMA_JOB"));
    for (unsigned rank = 0; rank < std::max(job_.ranks, 1U); ++rank) {
      if (job_.ranks > 0) set_rank(spec.environment, rank);
      spec.input = rank == 0 ? 0 : -1;
      running_[rank] = keeper_.spawn(spec, [this, rank](int status) { on_exit(rank, status); });
    }
  }

  void on_exit(unsigned rank, int wait_status) {
    const pid_t pid = running_.extract(rank).mapped();
    if (job_.on_rank_end) job_.on_rank_end(rank, wait_status);
    if (ended_) ended_->add(rank);
    if (wait_status == 0) return;
    const bool first = status_ == 0;
    if (first) status_ = shell_status(wait_status);
    if (!job_.keep_going) begin_grace();
    // A shell is as silent about an exit status, Ctrl-C and a closed pipe.
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    if (signal_ != 0 || signal == SIGINT || signal == SIGPIPE) return;
    if (signal == 0 && (job_.ranks == 0 || !(first || job_.keep_going))) return;
    if (!job_.name_failures || ++lines_shown_ > kMaxLinesShown) return;
    const std::string who = job_.ranks > 0 ? fmt::format("rank {}", rank) : job_.command[0];
    say(fmt::format("{} (pid {}) {}", who, pid, describe_end(wait_status)));
  }

  void pass_on(Keeper::Interrupt interrupt) {
    // A lone command may be a shell or a debugger, for which Ctrl-C is no reason to end.
    if (interrupt.from_terminal && job_.ranks <= 1) return;
    signal_ = interrupt.signal;
    begin_grace();
    if (interrupt.from_terminal) return;
    for (const auto& [rank, pid] : running_) kill(pid, interrupt.signal);
  }

  void begin_grace() { grace_end_ = std::min(grace_end_, Clock::now() + kGrace); }

  Keeper& keeper_;
  const Job& job_;
  const Folder& fabric_;
  std::map<unsigned, pid_t> running_;
  std::optional<EndedRanks> ended_;
  TimePoint grace_end_ = kNever;
  int status_ = 0;  // Of the first rank that failed.
  int signal_ = 0;
  size_t lines_shown_ = 0;
};

int supervise_as_asked(Keeper& keeper, const Job& job, const Folder& fabric) {
  return job.supervisor ? job.supervisor(keeper, job, fabric) : supervise(keeper, job, fabric);
}

}  // namespace

int check_command(const Job& job) {
  const std::string& name = job.command.at(0);
  if (find_program(name)) return 0;
  const int error = errno;
  std::string reason = error == ENOENT ? "not found" : strerror(error);
  // mpirun looks in the current folder too, so its users leave the "./" out.
  if (name.find('/') == std::string::npos && find_program("./" + name)) {
    reason += fmt::format(" in PATH; did you mean ./{}?", name);
  }
  say(fmt::format("cannot run {}: {}", name, reason));
  return error == ENOENT ? 127 : 126;
}

int supervise(Keeper& keeper, const Job& job, const Folder& fabric) {
  keeper.leave_if_interrupted();
  return Supervisor(keeper, job, fabric).run();
}

int run_job(const Job& job, const Topology& topology) {
  if (const int status = check_command(job)) return status;
  return Keeper::run([&](Keeper& keeper) {
    const Folder& folder = keeper.folder();
    save_key(ClusterKey::generate(system_random()), folder.key_file());
    PrivateFabric fabric(keeper, plan_daemons(topology, folder));
    Manager(folder).wait_until_ready(keeper.loop(), kStartLimit, [&] { fabric.check_start(); });
    return supervise_as_asked(keeper, job, folder);
  });
}

int run_job(const Job& job, const Folder& fabric) {
  if (const int status = check_command(job)) return status;
  if (!fabric.has_live_node()) {
    throw Failure(UMA_ERROR_NO_FABRIC,
                  fmt::format("no node runs in {}; start a fabric with `uma up`", fabric.path()));
  }
  return Keeper::run([&](Keeper& keeper) { return supervise_as_asked(keeper, job, fabric); });
}

}  // namespace uma::tools
