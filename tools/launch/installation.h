// Where the other parts of this installation are.
#pragma once

#include <string>

namespace uma::tools {

// A program beside the running one, such as "uma-node". Each throws a Failure if it is missing.
std::string installed_program(const std::string& name);
// The same, unless UMA_DAEMON_DIR names another folder.
std::string installed_daemon(const std::string& name);
std::string installed_library();
std::string installed_mpi_library();
std::string installed_hosts_library();
std::string installed_gdb_script();
// The folder that looks like a CUDA toolkit. Unlike the others, it need not exist.
std::string cuda_home();

}  // namespace uma::tools
