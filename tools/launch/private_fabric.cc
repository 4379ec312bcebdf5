// Starts the daemons under a keeper, relays their log and stops them.
#include "tools/launch/private_fabric.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/failure.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

constexpr Duration kStopLimit = 5s;

}  // namespace

PrivateFabric::PrivateFabric(Keeper& keeper, const std::vector<DaemonSpec>& daemons)
    : keeper_(keeper) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  log_.reset(ends[0]);
  const Fd writer(ends[1]);
  fcntl(log_.get(), F_SETFL, O_NONBLOCK);
  log_watch_.emplace(keeper.loop(), log_.get(), [this] { copy_log(); });

  Spawn spec{.input = -1, .output = writer.get(), .errors = writer.get()};
  for (const DaemonSpec& daemon : daemons) {
    spec.command = daemon.command;
    const pid_t pid =
        keeper.spawn(spec, [this, name = daemon.name](int status) { on_exit(name, status); });
    keeper.protect(pid);
    running_[daemon.name] = pid;
  }
}

PrivateFabric::~PrivateFabric() {
  hush();
  stopping_ = true;
  for (const auto& [name, pid] : running_) {
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
  }
  keeper_.loop().run_until([this] { return running_.empty(); }, Clock::now() + kStopLimit);
  for (const auto& [name, pid] : running_) keeper_.forget(pid);
}

void PrivateFabric::check_start() {
  keeper_.leave_if_interrupted();
  if (any_died_) throw Failure(UMA_ERROR_NO_FABRIC, "the fabric could not start");
}

void PrivateFabric::hush() {
  copy_log();
  hushed_ = true;
}

void PrivateFabric::on_exit(const std::string& name, int wait_status) {
  const pid_t pid = running_.extract(name).mapped();
  copy_log();
  const bool obeyed = wait_status == 0 || shell_status(wait_status) == 128 + SIGTERM;
  if (stopping_ && obeyed) return;
  any_died_ = true;
  write_error(std::exchange(last_words_, {}));
  say(fmt::format("{} (pid {}) {}", name, pid, describe_end(wait_status)));
}

void PrivateFabric::copy_log() {
  // As large as the pipe, so one read empties it.
  char block[64 * kKiB];
  const ssize_t count = read(log_.get(), block, sizeof block);
  if (count == 0) log_watch_->set_paused(true);
  if (count <= 0) return;
  if (!hushed_) return write_error({block, static_cast<size_t>(count)});
  if (last_words_.size() < kMiB) last_words_.append(block, count);
}

}  // namespace uma::tools
