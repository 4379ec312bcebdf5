// Daemons that outlive the command that started them, and the record by which they are stopped.
#pragma once

#include <span>

#include "base/clock.h"
#include "base/fd.h"
#include "tools/launch/daemon_plan.h"

namespace uma::tools {

// One command at a time holds a folder's fabric.
class StandingFabric {
 public:
  // Makes the folder if it is missing. Throws a Failure if it is not this user's.
  explicit StandingFabric(Folder folder);

  size_t count_alive() const;
  // Its process, if that daemon is recorded.
  std::optional<ProcessId> find(const std::string& name) const;

  // Throws a Failure if the folder holds files that the fabric would overwrite.
  void claim();
  void start(const std::vector<DaemonSpec>& daemons);
  // Starts the recorded daemons that have died, or only the one named, and returns their names.
  Words restart_dead(const std::string& only = {});
  // Throws a Failure, with the end of its log, if a daemon has died, or the one named.
  void check_alive(const std::string& only = {}) const;
  // Ends that daemon, if it is recorded, and forgets it. `extra` is added to its time to end
  // before it is killed.
  void remove(const std::string& name, Duration extra = {});
  // Ends the recorded daemons, and removes the fabric's files and no others.
  void stop();

 private:
  struct Daemon {
    DaemonSpec spec;
    ProcessId process;
  };

  std::string log_file(const Daemon& daemon) const;
  void launch(Daemon& daemon);
  void save() const;
  static void end(std::span<const Daemon> daemons, Duration extra = {});
  void remove_files(std::span<const Daemon> daemons) const;

  Folder folder_;
  Fd lock_;
  bool made_folder_ = false;
  std::vector<Daemon> daemons_;
};

}  // namespace uma::tools
