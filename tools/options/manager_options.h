// The options that say which fabric a command is for.
#pragma once

#include <string>

#include "tools/args/command.h"
#include "tools/launch/manager.h"

namespace uma::tools {

struct ManagerOptions {
  std::string dir;
  std::string address;
  std::string key_file;

  void declare(Command command);
  Manager find() const;
};

// --dir alone, for the commands that work only on this host.
void declare_dir(Command command, std::string& target);

}  // namespace uma::tools
