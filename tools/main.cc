// The operator's command.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/log/log.h"
#include "tools/commands.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

// Otherwise the first file to be opened would become a closed standard stream.
void open_standard_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

void declare(Command uma) {
  uma.flag("--version", uma.make<bool>(), "Print the version and exit");
  uma.action([] {
    fmt::print("uma {}\n", UMA_VERSION);
    return 0;
  });
  declare_run(uma);
  declare_up(uma);
  declare_down(uma);
  declare_wrap(uma);
  declare_status(uma);
  declare_pool(uma);
  declare_chaos(uma);
  declare_doctor(uma);
  declare_bench(uma);
  declare_top(uma);
  declare_watch(uma);
  declare_report(uma);
  declare_probe(uma);
  declare_key(uma);
  declare_topology(uma);
  declare_cuda_home(uma);
}

}  // namespace
}  // namespace uma::tools

int main(int argc, char** argv) {
  try {
    uma::tools::open_standard_streams();
    uma::log::start("uma");
    return uma::tools::Command::main(argc, argv, uma::tools::declare);
  } catch (const std::exception& error) {
    for (const char* part : {"uma: ", error.what(), "\n"}) uma::tools::write_error(part);
    return uma::tools::kExitFailure;
  }
}
