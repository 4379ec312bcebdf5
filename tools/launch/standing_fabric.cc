// Keeps each daemon's process ID and start time in the folder, so that only those are signalled.
#include "tools/launch/standing_fabric.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/failure.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

constexpr const char* kRecord = "daemons.json";
constexpr Duration kDownLimit = 5s;
constexpr size_t kLogBytesShown = 2 * kKiB;

}  // namespace

StandingFabric::StandingFabric(Folder folder) : folder_(std::move(folder)) {
  // Other users enter it to reach the nodes, which admit them or not. The key stays private.
  made_folder_ = std::filesystem::create_directories(folder_.path());
  if (made_folder_) chmod(folder_.path().c_str(), 0755);
  folder_.check_owner();
  lock_.reset(open(folder_.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Failure(UMA_ERROR_NOT_READY,
                  "another `uma up` or `uma down` is at work in " + folder_.path());
  }
  const auto text = read_file(folder_.file(kRecord));
  if (!text) return;
  try {
    const auto record = nlohmann::json::parse(*text);
    made_folder_ = record.at("made_folder");
    for (const auto& daemon : record.at("daemons")) {
      daemons_.push_back({{daemon.at("name"), daemon.at("command").get<Words>()},
                          {daemon.at("pid"), daemon.at("birth")}});
    }
  } catch (const nlohmann::json::exception&) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  folder_.file(kRecord) + " is damaged; end the daemons yourself, then remove it");
  }
}

size_t StandingFabric::count_alive() const {
  return std::ranges::count_if(daemons_, [](const Daemon& d) { return d.process.alive(); });
}

std::optional<ProcessId> StandingFabric::find(const std::string& name) const {
  for (const Daemon& daemon : daemons_) {
    if (daemon.spec.name == name) return daemon.process;
  }
  return std::nullopt;
}

void StandingFabric::claim() {
  // A record, even of dead daemons, shows that the files are an earlier fabric's.
  const bool reclaimed = access(folder_.file(kRecord).c_str(), F_OK) == 0;
  for (const auto& file : {folder_.key_file(), folder_.topology_file(), folder_.address_file()}) {
    if (reclaimed) unlink(file.c_str());
    if (access(file.c_str(), F_OK) != 0) continue;
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  file + " is in the way; give the fabric a folder of its own in UMA_DIR");
  }
  remove_files(daemons_);
  daemons_.clear();
  save();
}

void StandingFabric::start(const std::vector<DaemonSpec>& daemons) {
  for (const DaemonSpec& spec : daemons) launch(daemons_.emplace_back(Daemon{spec}));
}

Words StandingFabric::restart_dead(const std::string& only) {
  Words names;
  for (Daemon& daemon : daemons_) {
    if (daemon.process.alive() || (!only.empty() && only != daemon.spec.name)) continue;
    launch(daemon);
    names.push_back(daemon.spec.name);
  }
  return names;
}

void StandingFabric::check_alive(const std::string& only) const {
  for (const Daemon& daemon : daemons_) {
    if (daemon.process.alive() || (!only.empty() && only != daemon.spec.name)) continue;
    const std::string log = read_file(log_file(daemon)).value_or("");
    write_error(log.substr(log.size() - std::min(log.size(), kLogBytesShown)));
    throw Failure(UMA_ERROR_NO_FABRIC, daemon.spec.name + " could not start");
  }
}

void StandingFabric::remove(const std::string& name, Duration extra) {
  const auto daemon =
      std::ranges::find_if(daemons_, [&](const Daemon& d) { return d.spec.name == name; });
  if (daemon == daemons_.end()) return;
  end({daemon, 1}, extra);
  remove_files({daemon, 1});
  daemons_.erase(daemon);
  save();
}

void StandingFabric::stop() {
  end(daemons_);
  remove_files(daemons_);
  if (access(folder_.file(kRecord).c_str(), F_OK) == 0) {
    for (const std::string& file : {folder_.key_file(), folder_.topology_file(),
                                    folder_.address_file(), folder_.file(kRecord)}) {
      unlink(file.c_str());
    }
  }
  if (made_folder_) rmdir(folder_.path().c_str());
}

std::string StandingFabric::log_file(const Daemon& daemon) const {
  return folder_.file(daemon.spec.name + ".log");
}

void StandingFabric::launch(Daemon& daemon) {
  const Fd log(open(log_file(daemon).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) throw_errno("cannot write " + log_file(daemon));
  daemon.process = ProcessId::of(spawn({.command = daemon.spec.command,
                                        .input = -1,
                                        .output = log.get(),
                                        .errors = log.get(),
                                        .detach = true}));
  // After each one, so that `uma down` finds them all even if this command is killed.
  save();
}

void StandingFabric::save() const {
  nlohmann::json record = {{"made_folder", made_folder_}, {"daemons", nlohmann::json::array()}};
  for (const Daemon& daemon : daemons_) {
    record["daemons"].push_back({{"name", daemon.spec.name},
                                 {"pid", daemon.process.pid},
                                 {"birth", daemon.process.birth},
                                 {"command", daemon.spec.command}});
  }
  write_file(folder_.file(kRecord), record.dump() + "\n");
}

void StandingFabric::end(std::span<const Daemon> daemons, Duration extra) {
  const auto any_alive = [&] {
    return std::ranges::any_of(daemons, [](const Daemon& d) { return d.process.alive(); });
  };
  for (const int signal : {SIGTERM, SIGKILL}) {
    for (const Daemon& daemon : daemons) {
      daemon.process.signal(signal);
      daemon.process.signal(SIGCONT);
    }
    const TimePoint deadline = Clock::now() + kDownLimit + std::exchange(extra, {});
    while (any_alive() && Clock::now() < deadline) std::this_thread::sleep_for(5ms);
  }
  if (any_alive()) throw Failure(UMA_ERROR_TIMEOUT, "some daemons do not end when killed");
}

void StandingFabric::remove_files(std::span<const Daemon> daemons) const {
  for (const Daemon& daemon : daemons) {
    unlink(log_file(daemon).c_str());
    unlink(folder_.file(daemon.spec.name + ".sock").c_str());
  }
}

}  // namespace uma::tools
