// Starts processes, and identifies them so that a reused process ID is never signalled.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace uma::tools {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Environment current_environment();
// An empty variable counts as unset.
std::string variable_or(const char* name, const std::string& fallback);

struct Spawn {
  Words command;  // The first is a path, or a name to look up in PATH.
  Environment environment = current_environment();
  int input = 0;  // -1: /dev/null.
  int output = 1;
  int errors = 2;
  pid_t group = 0;      // The process group to join; 0 starts one.
  bool detach = false;  // Outlives its parent, in a session of its own. Otherwise dies with it.
  bool inherit_fds = false;  // Keeps other open descriptors, as MPICH's ranks need.
};

// The path that a shell would run, or nothing, with errno set.
std::optional<std::string> find_program(const std::string& name);
// Does not wait for the program to load. One that cannot says why, and exits 126 or 127.
pid_t spawn(const Spawn& spec);

// From a wait status: the exit code, or 128 plus the signal.
int shell_status(int wait_status);
// "exited with status 3" or "was killed by signal 9 (Killed)".
std::string describe_end(int wait_status);

struct ProcessId {
  pid_t pid = 0;
  std::string birth;  // The boot, and the time since then.

  // `birth` is empty if there is no such process.
  static ProcessId of(pid_t pid);
  // False for a zombie.
  bool alive() const;
  void signal(int number) const;
};

// Those whose parent is this process, zombies included.
std::vector<pid_t> list_children();

}  // namespace uma::tools
