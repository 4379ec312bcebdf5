// Finds files relative to the running executable, so that an installation can be moved.
#include "tools/launch/installation.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/failure.h"

namespace uma::tools {
namespace {

std::filesystem::path from_executable(const std::string& relative) {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return (folder / relative).lexically_normal();
}

std::string beside_executable(const std::string& relative) {
  std::string path = from_executable(relative);
  if (access(path.c_str(), F_OK) != 0) throw_errno("this installation is incomplete: " + path);
  return path;
}

}  // namespace

std::string installed_program(const std::string& name) { return beside_executable(name); }

std::string installed_daemon(const std::string& name) {
  const char* folder = std::getenv("UMA_DAEMON_DIR");
  return folder != nullptr && *folder != 0 ? std::string(folder) + "/" + name
                                           : beside_executable(name);
}

std::string installed_library() { return beside_executable(UMA_LIBRARY); }

std::string installed_mpi_library() { return beside_executable(UMA_MPI_LIBRARY); }

std::string installed_hosts_library() {
  return beside_executable(std::filesystem::path(UMA_LIBRARY).replace_filename("libuma_hosts.so"));
}

std::string installed_gdb_script() { return beside_executable("../share/uma/uma-gdb.py"); }

std::string cuda_home() { return from_executable(UMA_LIBRARY).parent_path() / "uma/cuda"; }

}  // namespace uma::tools
