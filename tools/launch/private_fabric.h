// Daemons that live as long as one run.
#pragma once

#include "tools/launch/daemon_plan.h"
#include "tools/launch/keeper.h"

namespace uma::tools {

// Their log goes to standard error. A daemon that dies is reported, and the others go on.
class PrivateFabric {
 public:
  PrivateFabric(Keeper& keeper, const std::vector<DaemonSpec>& daemons);
  // Stops the daemons. What they say of each other's going is shown only if one of them fails.
  ~PrivateFabric();

  // Throws a Failure if a daemon has died; leaves the run if it was interrupted.
  void check_start();
  // Holds the log back from now on, as the destructor does: other hosts are about to stop.
  void hush();

 private:
  void on_exit(const std::string& name, int wait_status);
  void copy_log();

  Keeper& keeper_;
  Fd log_;
  std::optional<Watch> log_watch_;
  std::map<std::string, pid_t> running_;
  bool any_died_ = false;
  bool hushed_ = false;
  bool stopping_ = false;
  std::string last_words_;
};

}  // namespace uma::tools
